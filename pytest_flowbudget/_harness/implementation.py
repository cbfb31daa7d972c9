"""An adapter, checked once and held in the form that the kit uses."""

from __future__ import annotations

import copy
import difflib
import inspect
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from itertools import product
from typing import TYPE_CHECKING, Any

from pytest_flowbudget._values.errors import AdapterError, Unsupported
from pytest_flowbudget._values.prices import PriceTable, read_prices
from pytest_flowbudget._values.text import brief
from pytest_flowbudget._values.tracebacks import their_traceback

if TYPE_CHECKING:
    from pytest_flowbudget._harness.importing import Origin
    from pytest_flowbudget._harness.kind import Kind
    from pytest_flowbudget._harness.remote import Remote


class Implementation:
    """`known` are all the kinds there are. `kinds` are those that this adapter offers."""

    def __init__(
        self,
        adapter: object,
        name: str,
        known: Sequence[Kind],
        source: str | None = None,
        child: Remote | None = None,
    ) -> None:
        self.name, self.known = name, known
        self.child = child
        # Set by the loader, for one that it imported from a file or a module.
        self.origin: Origin | None = None
        self.may_be_forked = True
        # Loads it again in a fresh interpreter. It pickles.
        self.reload: Callable[[], Implementation] | None = None
        self.source = source or name
        self.adapter = self._instance_of(adapter)
        self.kinds = {kind.name: kind for kind in known if kind.is_offered(self)}
        if not self.kinds:
            raise self._no_kind([kind.member for kind in known])
        self.modes = self._read_modes()
        self.mode = next(iter(self.modes), None)
        self._check_functions()
        self._check_spelling()
        self.unsupported = self._read_unsupported(known)
        opt_in = frozenset(feature for kind in known for feature in kind.opt_in)
        self.claimed = self._read_claimed(opt_in)
        # What one kind must claim, another may have unless it says otherwise.
        self.unclaimed = opt_in.difference(self.claimed, *(kind.features for kind in known))
        self.has_own_prices = self.member("prices") is not None
        self.prices = self._read_prices()
        self.refusal_errors = self._read_refusal_errors()
        # What each kind has read from the adapter's other declarations.
        self.declared: dict[str, Any] = {}
        # By kind, what it keeps running from check to check.
        self.running: dict[str, Any] = {}
        # By kind, how it departs from the contract on purpose: "its day is the UTC day".
        self.designs: dict[str, list[str]] = {name: [] for name in self.kinds}
        for kind in self.kinds.values():
            kind.load(self)

    def in_each_mode(self) -> list[Implementation]:
        """Each has a name of its own. Kinds that have no modes go with the first."""
        copies: list[Implementation] = []
        for mode in self.modes:
            each = copy.copy(self)
            each.name, each.mode, each.running = f"{self.name}-{mode}", mode, {}
            if copies:
                each.kinds = {name: kind for name, kind in self.kinds.items() if kind.has_modes}
            copies.append(each)
        return copies or [self]

    def close(self) -> None:
        """In each process that ran checks, once it has run its last."""
        for kind in self.kinds.values():
            kind.close(self)

    def member(self, name: str) -> Any:
        return getattr(self.adapter, name, None)

    def optional_member(self, name: str) -> Any:
        if self.member(name) is None:
            raise Unsupported(f"the adapter has no {name}", optional=True)
        return self.member(name)

    def supports(self, *features: str) -> bool:
        return self.unsupported.isdisjoint(features) and self.unclaimed.isdisjoint(features)

    def require(self, *features: str) -> None:
        if missing := sorted(self.unclaimed.intersection(features)):
            raise Unsupported(f"not claimed: {', '.join(missing)}", optional=True)
        if missing := sorted(self.unsupported.intersection(features)):
            raise Unsupported(f"unsupported: {', '.join(missing)}")

    def take_stderr(self) -> str:
        """What its child process has written there since the last call."""
        return self.child.stderr.take() if self.child else ""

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

    def _no_kind(self, members: list[str]) -> AdapterError:
        advice = self._likely_slip(members) or "Define one, or start from `flowbudget init`."
        return self.mistake(f"it has none of {', '.join(members[:-1])} and {members[-1]}. {advice}")

    def _likely_slip(self, members: list[str]) -> str | None:
        names = [name for name in dir(self.adapter) if not name.startswith("_")]
        for name in names:
            if any(hasattr(self.member(name), member) for member in members):
                return f"If {name} is the adapter, select it as {self.source}:{name}."
        for member in members:
            for close in difflib.get_close_matches(member, names, 1, 0.75):
                return f"Rename {close} to {member}?"
        return None

    def _read_modes(self) -> dict[str, Mapping[str, Any]]:
        modes = self.member("modes")
        is_imported = callable(modes) or inspect.ismodule(modes)
        if modes is None or is_imported or not any(k.has_modes for k in self.kinds.values()):
            return {}
        if not isinstance(modes, Mapping) or not all(
            isinstance(options, Mapping) and _all_text([name, *options]) and name
            for name, options in modes.items()
        ):
            example = '{"plain": {}, "streamed": {"stream": True}}'
            raise self.mistake(f"modes must be like {example}, not {brief(modes)}")
        return dict(modes)

    def _check_functions(self) -> None:
        for kind in self.kinds.values():
            modes = list(self.modes.values()) if kind.has_modes else []
            for (name, arguments), options in product(kind.functions.items(), modes or [{}]):
                function = self.member(name)
                if function is not None and not takes(function, arguments, options):
                    words = [*(arguments or ()), *(f"{option}=..." for option in options)]
                    wanted = "**options" if arguments is None else ", ".join(words)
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

    def names(self, member: str) -> frozenset[str] | None:
        names = self.member(member)
        if names is None:
            return None
        if isinstance(names, str) or not isinstance(names, Collection) or not _all_text(names):
            raise self.mistake(f'{member} must be names, like {{"a", "b"}}, not {brief(names)}')
        return frozenset(names)

    def _read_unsupported(self, known: Sequence[Kind]) -> frozenset[str]:
        names = self.names("unsupported") or frozenset()
        features = dict.fromkeys(feature for kind in known for feature in kind.features)
        for name in sorted(names.difference(features)):
            raise self.mistake(
                f"unsupported names {brief(name)}, which is no feature. "
                f"Choose from: {', '.join(features)}"
            )
        return names

    def _read_claimed(self, offered: frozenset[str]) -> frozenset[str]:
        """A `features` whose names are not mostly ours is the adapter's own, and claims nothing."""
        names = self.member("features")
        if isinstance(names, str) and names in offered:
            raise self.mistake(f'features must be names, like {{"{names}"}}, not {brief(names)}')
        if not isinstance(names, set | frozenset | list | tuple) or not _all_text(names):
            return frozenset()
        meant = {name: difflib.get_close_matches(name, offered, 1, 0.85) for name in names}
        words = {feature for kind in self.known for feature in kind.features}
        ours = [name for name in meant if meant[name] or name in words]
        if not any(meant.values()) or len(ours) <= len(meant) / 2:
            return frozenset()
        for name in sorted(meant.keys() - offered):
            choices = f"Choose from: {', '.join(sorted(offered))}"
            advice = f"Did you mean {meant[name][0]}?" if meant[name] else choices
            raise self.mistake(f"features names {brief(name)}. {advice}")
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


def _all_text(values: Iterable[object]) -> bool:
    return all(isinstance(value, str) for value in values)


def takes(function: Any, arguments: tuple[str, ...] | None, options: Iterable[str] = ()) -> bool:
    try:
        signature = inspect.signature(function)
        if arguments is not None:
            signature.bind(*arguments, **dict.fromkeys(options))
    except ValueError:  # A built-in with no signature to read.
        return True
    except TypeError:
        return False
    return True
