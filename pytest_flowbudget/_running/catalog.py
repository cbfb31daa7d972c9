"""The list of all checks."""

import functools
import importlib
import pkgutil
from collections.abc import Iterable

from pytest_flowbudget import conformance
from pytest_flowbudget._harness.checks import DECLARED, Check
from pytest_flowbudget.conformance.requirements import REQUIREMENTS


def all_checks() -> tuple[Check, ...]:
    return _checks_in(_files())


def checks_for(kinds: Iterable[str]) -> tuple[Check, ...]:
    return _checks_for(frozenset(kinds))


@functools.cache
def _checks_for(kinds: frozenset[str]) -> tuple[Check, ...]:
    checks = _checks_in(file for file in _files() if _may_concern(file, kinds))
    return tuple(each for check in checks for each in check.for_kinds(kinds))


def _files() -> list[str]:
    names = (module.name for module in pkgutil.iter_modules(conformance.__path__))
    return [name for name in names if name.startswith("test_")]


def _may_concern(file: str, kinds: frozenset[str]) -> bool:
    """Importing is slow, and `test_tally_shape` concerns only the kinds that `tally.*` binds."""
    group = f"{file.split('_')[1]}."
    bound = {kind for id in REQUIREMENTS if id.startswith(group) for kind in REQUIREMENTS[id].binds}
    return not bound or not bound.isdisjoint(kinds)


def _checks_in(files: Iterable[str]) -> tuple[Check, ...]:
    """In file order, but the generated ones last: a fixed check fails with a plainer message."""
    modules = [importlib.import_module(f"{conformance.__name__}.{file}") for file in files]
    checks = (check for module in modules for check in DECLARED[module.__name__])
    return tuple(sorted(checks, key=lambda check: check.is_generated))
