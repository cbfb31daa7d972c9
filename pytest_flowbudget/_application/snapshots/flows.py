"""A snapshot of a flow's journal, format 1: a line of JSON for each entry."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from pytest_flowbudget._application.snapshots.flow_changes import describe_changes
from pytest_flowbudget._application.snapshots.lines import HEADING
from pytest_flowbudget._application.snapshots.masking import masked
from pytest_flowbudget._application.snapshots.tolerance import Tolerance
from pytest_flowbudget._values.normalized_journal import (
    is_parallel,
    normalized_entries,
    normalized_runs,
    without_order,
)

_HEADING = f"{HEADING}1"
# What reading a snapshot may raise after it was edited by hand. The diff then shows how.
_UNREADABLE = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError)


class FlowJournal:
    def __init__(self, entries: list[Mapping[str, Any]], exclude: Any) -> None:
        lines = (json.dumps(masked(e, exclude), default=repr) for e in normalized_runs(entries))
        self.text = "\n".join([_HEADING, *lines])
        # As the first release stored parallel and resumed runs.
        self._in_own_order = [masked(entry, exclude) for entry in normalized_entries(entries)]

    def matches(self, stored: str, tolerance: Tolerance) -> bool:
        with suppress(*_UNREADABLE):
            old, new = _entries(stored), _entries(self.text)
            return (
                old == new
                or tolerance.accepts(old, self._in_own_order)
                or tolerance.accepts(*_in_one_order(old, new))
            )
        return False

    def explain(self, stored: str, tolerance: Tolerance) -> Iterator[str]:
        with suppress(*_UNREADABLE):
            if old := _entries(stored):
                yield from list(
                    describe_changes(*_in_one_order(old, _entries(self.text)), tolerance)
                )


def _entries(text: str) -> list[Any]:
    heading, *lines = (line.strip() for line in text.splitlines() if line.strip())
    if heading != _HEADING:
        raise ValueError("it is in another format")
    return list(map(json.loads, lines))


def _in_one_order(old: list[Any], new: list[Any]) -> tuple[list[Any], list[Any]]:
    """Steps that may run together can also happen to run one after the other."""
    if is_parallel(old) or is_parallel(new):
        return without_order(old), without_order(new)
    return old, new
