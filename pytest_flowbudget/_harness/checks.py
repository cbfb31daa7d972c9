"""How checks are declared."""

import importlib
import itertools
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from pytest_flowbudget import conformance
from pytest_flowbudget.conformance.requirements import REQUIREMENTS

_Function = TypeVar("_Function", bound=Callable[..., None])
DECLARED: dict[str, list["Check"]] = {}
QUICK = frozenset(Path(conformance.__file__).with_name("quick.txt").read_text("utf-8").split())


@dataclass(frozen=True)
class Check:
    function: Callable[..., None]
    requirements: tuple[str, ...]
    kinds: tuple[str, ...]
    marker: str | None
    case: str
    arguments: Mapping[str, Any]
    # Only on a copy that `for_kinds` made.
    suffix: str = ""

    @property
    def file_name(self) -> str:
        return f"{self.function.__module__.rpartition('.')[2]}.py"

    @cached_property
    def id(self) -> str:
        """The same for every implementation. It may change with a release."""
        return f"{self.file_name}::{self.name()}"

    @property
    def is_generated(self) -> bool:
        return self.marker == "flowbudget_property"

    @property
    def is_quick(self) -> bool:
        return self._declared_id in QUICK

    @property
    def _declared_id(self) -> str:
        return replace(self, suffix="").id if self.suffix else self.id

    def __reduce__(self) -> tuple[Any, ...]:
        """A host finds it by its name, since its arguments may not pickle."""
        return _declared, (self.function.__module__, self._declared_id, self.suffix)

    def name(self, implementation: str = "") -> str:
        parts = "-".join(filter(None, [implementation, self.case, self.suffix]))
        return f"{self.function.__name__}[{parts}]" if parts else self.function.__name__

    def kind_for(self, kinds: Iterable[str]) -> str | None:
        return next((kind for kind in kinds if kind in self.kinds), None)

    def for_kinds(self, kinds: Collection[str]) -> list["Check"]:
        """An adapter that is two of the kinds that this check binds is checked as each."""
        bound = [kind for kind in self.kinds if kind in kinds]
        return [self.copy_for(kind) for kind in bound] if bound[1:] else [self] * len(bound)

    def copy_for(self, kind: str) -> "Check":
        return replace(self, kinds=(kind,), suffix=kind)


def _declared(module: str, id: str, suffix: str) -> Check:
    importlib.import_module(module)
    check = next(check for check in DECLARED[module] if check.id == id)
    return check.copy_for(suffix) if suffix else check


def check(
    *requirements: str,
    only: str | None = None,
    marker: str | None = None,
    **cases: Iterable[str] | Mapping[str, Any],
) -> Callable[[_Function], _Function]:
    """Declare a check of these requirements, once for each combination of its cases.

    It runs on the kinds that the first requirement binds, or `only` on one of them. Cases are
    names, or a mapping from names to values.
    """
    first = REQUIREMENTS[requirements[0]]
    kinds = (only,) if only else tuple(first.binds)
    marker = marker or ("flowbudget_invariant" if first.invariant else None)
    axes = [
        list(values.items()) if isinstance(values, Mapping) else [(name, name) for name in values]
        for values in cases.values()
    ]

    def declare(function: _Function) -> _Function:
        for combination in itertools.product(*axes):
            case = "-".join(name for name, _ in combination)
            arguments = dict(zip(cases, (value for _, value in combination), strict=True))
            declared = Check(function, requirements, kinds, marker, case, arguments)
            DECLARED.setdefault(function.__module__, []).append(declared)
        return function

    return declare
