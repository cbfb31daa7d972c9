"""The list of all checks."""

import functools
import importlib
import pkgutil
from collections.abc import Iterable

from pytest_flowbudget import conformance
from pytest_flowbudget._harness.checks import DECLARED, Check


@functools.cache
def all_checks() -> tuple[Check, ...]:
    """In file order, but the generated ones last: a fixed check fails with a plainer story."""
    modules = [
        importlib.import_module(f"{conformance.__name__}.{module.name}")
        for module in pkgutil.iter_modules(conformance.__path__)
        if module.name.startswith("test_")
    ]
    checks = (check for module in modules for check in DECLARED[module.__name__])
    return tuple(sorted(checks, key=lambda check: check.is_generated))


def checks_for(kinds: Iterable[str]) -> list[Check]:
    return [check for check in all_checks() if check.kind_for(kinds)]
