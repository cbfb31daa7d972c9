"""The tally under test, and the signals around it, as the kit handles them."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from pytest_flowbudget._harness.calls import Caller, is_context_manager
from pytest_flowbudget._harness.implementation import Implementation, takes
from pytest_flowbudget._values.errors import Crash
from pytest_flowbudget.signals import AbortController, AbortSignal

_TOTALS = ("max", "consumed", "remaining", "exhausted")
_ABSENT = object()


class KitReason(Exception):
    """A reason that the kit aborts with. A copy that came back from another process is equal."""

    name = "KitReason"

    def __eq__(self, other: object) -> bool:
        return getattr(other, "name", None) == self.name and str(other) == str(self)

    def __hash__(self) -> int:
        return hash(str(self))


class ExtractorError(Exception):
    pass


def amount_of(value: Any) -> Any:
    """The kit's extractor. A charged value is not its own amount, so it cannot be skipped."""
    if "amount" not in value:
        raise ExtractorError("this value has no amount")
    return value["amount"]


@dataclass(frozen=True)
class _WithoutArguments:
    listener: Callable[..., object]

    def __call__(self, _: object) -> None:
        self.listener()


class _Signal(AbortSignal):
    """No contract says what a listener is passed, so one that takes nothing is passed nothing."""

    def add_listener(self, listener: Callable[..., object]) -> None:
        super().add_listener(
            listener if takes(listener, ("reason",)) else _WithoutArguments(listener)
        )

    def remove_listener(self, listener: Callable[..., object]) -> None:
        super().remove_listener(listener)
        super().remove_listener(_WithoutArguments(listener))


class _Controller(AbortController):
    def __init__(self) -> None:
        self._signal = _Signal()


class TallyDriver:
    """Makes and reads tallies and signals within one scenario."""

    def __init__(self, implementation: Implementation, call: Caller) -> None:
        self.implementation = implementation
        self.call = call
        self.exits = contextlib.ExitStack()
        optional = [name for name in ("id", "signal") if implementation.supports(name)]
        self.members = (*_TOTALS, *optional)

    def budget(self, factory: str = "create_budget", **options: Any) -> Any:
        if factory == "create_budget":
            options.setdefault("consume", amount_of)
        made = self.call(self.implementation.optional_member(factory), **options)
        inside = None
        if is_context_manager(made):  # Else nothing here may keep it from being collected.
            inside = self.exits.enter_context(self.call.entered(made))
        budget = inside if hasattr(inside, "consume") else made
        if not hasattr(budget, "consume"):
            raise self.implementation.mistake(
                f"{factory} returned a {type(budget).__name__} with no consume(). Return the tally."
            )
        return budget

    def controller(self) -> Any:
        controller = self.call(self.implementation.member("create_controller") or _Controller)
        if not hasattr(controller, "abort"):
            raise self.implementation.mistake(
                f"create_controller returned a {type(controller).__name__} with no abort(). "
                "A controller has signal and abort(reason)."
            )
        return controller

    def combination(self, signals: Sequence[Any]) -> Any:
        return self.call(self.implementation.member("any_signal") or AbortSignal.any, list(signals))

    def read(self, target: Any, *names: str) -> list[Any]:
        return self.read_all([(target, name) for name in names])

    def read_all(self, wanted: list[tuple[Any, str]]) -> list[Any]:
        """A member that is not there is the adapter's mistake: it could have declared so."""
        try:
            values: list[Any] = self.call(_read_members, wanted)
        except Crash as crash:
            error = crash.error
            for target, name in wanted if isinstance(error, AttributeError) else ():
                if getattr(error, "obj", None) is target and getattr(error, "name", None) == name:
                    raise self._missing(target, name) from None
            raise
        return values

    def invoke(self, target: Any, method: str, *arguments: Any) -> Any:
        function = getattr(target, method, _ABSENT)
        if not callable(function):
            raise self._missing(target, f"{method}()")
        return self.call(function, *arguments)

    def _missing(self, target: object, member: str) -> Exception:
        feature = member.removesuffix("()")
        fix = "A signal has aborted, reason and add_listener(fn): wrap yours to fit."
        if feature in ("id", "signal", "start", "clear"):
            fix = f"Translate it, or add {feature!r} to unsupported."
        elif feature in _TOTALS:
            fix = f"A tally has {', '.join(_TOTALS)}: wrap yours to fit."
        return self.implementation.mistake(
            f"a {type(target).__name__} from create_budget has no {member}. {fix}"
        )


def _read_members(wanted: list[tuple[Any, str]]) -> list[Any]:
    first = wanted[0][0]
    if hasattr(type(first), "_flowbudget_read") and all(type(t) is type(first) for t, _ in wanted):
        return list(first._flowbudget_read(wanted))  # One round trip, not one for each.
    return [getattr(target, name) for target, name in wanted]
