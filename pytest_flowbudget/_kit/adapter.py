"""An adapter, checked once and held in the form that the kit uses."""

from __future__ import annotations

import difflib
import inspect
import os
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pytest_flowbudget._kit.errors import AdapterError, Unsupported, their_traceback
from pytest_flowbudget._kit.prices import PriceTable, read_prices
from pytest_flowbudget._kit.text import brief

if TYPE_CHECKING:
    from pytest_flowbudget._wire.child import Child

FEATURES = (
    *("dollars", "tokens", "wallclock", "day", "pricing", "clock", "restart", "retries"),
    *("signal", "parent", "start", "clear", "id", "unwrapped"),
)
KIND_OF_MEMBER = {"run_flow": "flow", "create_guard": "guard", "create_budget": "tally"}
# The arguments of each function; `None` where they are keywords that vary.
FUNCTIONS: dict[str, tuple[str, ...] | None] = {
    "run_flow": ("flow", "world"),
    "create_guard": ("limit", "world"),
    "create_budget": None,
    "create_token_budget": None,
    "create_controller": (),
    "any_signal": ("signals",),
    "read_usage": ("cli", "text"),
    "total_spend": ("entries",),
    "lifetime": ("world",),
}


class Implementation:
    def __init__(
        self, adapter: object, name: str, source: str | None = None, child: Child | None = None
    ) -> None:
        self.name = name
        self.child = child
        self.source = source or name
        self.adapter = self._instance_of(adapter)
        self.kinds = self._read_kinds()
        self._check_functions()
        self._check_spelling()
        self.unsupported = self._read_unsupported()
        self.has_own_prices = self.member("prices") is not None
        self.prices = self._read_prices()
        self.refusal_errors = self._read_refusal_errors()
        self.stops_at_limit = self.is_guard and bool(self.member("stops_at_limit"))
        self.guide = self._read_guide()
        self.exports = self._read_names("exports")

    @property
    def is_guard(self) -> bool:
        return "guard" in self.kinds

    def member(self, name: str) -> Any:
        return getattr(self.adapter, name, None)

    def optional_member(self, name: str) -> Any:
        if self.member(name) is None:
            raise Unsupported(f"the adapter has no {name}", optional=True)
        return self.member(name)

    def supports(self, *features: str) -> bool:
        return self.unsupported.isdisjoint(features)

    def require(self, *features: str) -> None:
        if missing := sorted(self.unsupported.intersection(features)):
            raise Unsupported(f"unsupported: {', '.join(missing)}")

    def mistake(self, problem: str) -> AdapterError:
        return AdapterError(self.source, problem)

    def _instance_of(self, adapter: object) -> Any:
        if not inspect.isclass(adapter):
            return adapter
        try:
            return adapter()
        except Exception as error:
            raise self.mistake(
                f"{adapter.__name__}() failed; an adapter class needs no arguments. "
                "If the module is the adapter, leave off the colon and the name.\n"
                + their_traceback(error)
            ) from None

    def _read_kinds(self) -> tuple[str, ...]:
        kinds = [kind for name, kind in KIND_OF_MEMBER.items() if self.member(name) is not None]
        if not kinds:
            raise self.mistake(
                "it has none of run_flow, create_guard and create_budget. "
                + (self._likely_slip() or "Define one, or start from `flowbudget init`.")
            )
        if "flow" in kinds and "guard" in kinds:
            raise self.mistake("it has both run_flow and create_guard. Make it two adapters.")
        return tuple(kinds)

    def _likely_slip(self) -> str | None:
        names = [name for name in dir(self.adapter) if not name.startswith("_")]
        for name in names:
            if any(hasattr(self.member(name), member) for member in KIND_OF_MEMBER):
                return f"If {name} is the adapter, select it as {self.source}:{name}."
        for member in KIND_OF_MEMBER:
            for close in difflib.get_close_matches(member, names, 1, 0.75):
                return f"Rename {close} to {member}?"
        return None

    def _check_functions(self) -> None:
        for name, arguments in FUNCTIONS.items():
            function = self.member(name)
            if function is not None and not takes(function, arguments):
                wanted = "**options" if arguments is None else ", ".join(arguments)
                raise self.mistake(
                    f"{name} must be callable as {name}({wanted}), but is {brief(function)}"
                )

    def _check_spelling(self) -> None:
        names = [name for name in dir(self.adapter) if name.islower() and name[0] != "_"]
        for declaration in ("unsupported", "refusal_errors", "stops_at_limit"):
            for close in difflib.get_close_matches(declaration, names, 1, 0.92):
                if close != declaration:
                    raise self.mistake(
                        f"{close} means nothing to the kit. Rename it {declaration}."
                    )

    def _read_names(self, member: str) -> frozenset[str] | None:
        names = self.member(member)
        if names is None:
            return None
        if isinstance(names, str) or not isinstance(names, Collection) or not _all_text(names):
            raise self.mistake(f'{member} must be names, like {{"a", "b"}}, not {brief(names)}')
        return frozenset(names)

    def _read_unsupported(self) -> frozenset[str]:
        names = set(self._read_names("unsupported") or ())
        for name in sorted(names.difference(FEATURES)):
            raise self.mistake(
                f"unsupported names {brief(name)}, which is no feature. "
                f"Choose from: {', '.join(FEATURES)}"
            )
        if "signal" in names:
            names.add("parent")
        if "flow" in self.kinds:
            # A flow is given no costs, and the only way to spell a day limit is in dollars.
            names.update({"dollars"} if "pricing" in names else ())
            names.update({"day"} if "dollars" in names else ())
        return frozenset(names)

    def _read_prices(self) -> PriceTable:
        try:
            return read_prices(self.member("prices")) if self.has_own_prices else PriceTable()
        except ValueError as error:
            raise self.mistake(f"prices {error}") from None

    def _read_refusal_errors(self) -> tuple[type[BaseException], ...]:
        declared = self.member("refusal_errors") or ()
        errors = tuple(declared) if isinstance(declared, tuple | list | set) else (declared,)
        if not all(inspect.isclass(error) and issubclass(error, BaseException) for error in errors):
            raise self.mistake(
                f"refusal_errors must be a tuple of exception types, not {brief(declared)}"
            )
        return errors

    def _read_guide(self) -> Path | None:
        guide = self.member("guide")
        if guide is None:
            return None
        if not isinstance(guide, str | os.PathLike) or not os.path.isfile(guide):
            raise self.mistake(
                f"guide must be the path of a Markdown file, but there is none at {brief(guide)}. "
                "A relative path starts from the working directory."
            )
        return Path(guide).absolute()


def _all_text(values: Iterable[object]) -> bool:
    return all(isinstance(value, str) for value in values)


def takes(function: Any, arguments: tuple[str, ...] | None) -> bool:
    try:
        signature = inspect.signature(function)
        if arguments is not None:
            signature.bind(*arguments)
    except ValueError:  # A built-in with no signature to read.
        return True
    except TypeError:
        return False
    return True
