"""Journal snapshots, as a syrupy extension."""

import dataclasses
import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from syrupy.assertion import SnapshotAssertion
from syrupy.extensions.amber import AmberSnapshotExtension

from pytest_flowbudget._audit.entries import plain_entries
from pytest_flowbudget._audit.sources import read_entries
from pytest_flowbudget._pytest import request_snapshots
from pytest_flowbudget._pytest.request_changes import describe_request_changes
from pytest_flowbudget._pytest.request_journal import RequestJournal, is_request
from pytest_flowbudget._pytest.selection import FIXTURE, selected
from pytest_flowbudget._pytest.snapshot_changes import describe_changes
from pytest_flowbudget._pytest.tolerance import Tolerance
from pytest_flowbudget._values.normalized_journal import (
    is_parallel,
    normalized_entries,
    normalized_runs,
    without_order,
)
from pytest_flowbudget._values.text import brief

FLOW_FORMAT = "flowbudget journal, format 1"
REQUEST_FORMAT = "flowbudget journal, format 2"
# What reading a snapshot may raise after it was edited by hand. The diff then shows how.
_UNREADABLE = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError)
_NOTHING_ARRIVED = """No request reached flowbudget_provider, so there is no cost to compare.
The code's client may have been made before the fixture, at import perhaps, or with its own
base_url. Make it during the test, or give it flowbudget_provider.url and .key."""


class NoRequests(AssertionError):
    """There is nothing to compare, and nothing may be recorded."""


class JournalAssertion(SnapshotAssertion):
    """syrupy's own assertion, with one more option."""

    _tolerance = Tolerance()

    @classmethod
    def like(cls, snapshot: SnapshotAssertion) -> Self:
        names = (field.name for field in dataclasses.fields(snapshot) if field.init)
        options: dict[str, Any] = {name: getattr(snapshot, name) for name in names}
        options["extension_class"] = JournalExtension
        return cls(**options)

    def __call__(self, *, tolerance: float | None = None, **options: Any) -> Self:
        __tracebackhide__ = True
        if tolerance is not None:
            self._tolerance = Tolerance(tolerance)
        super().__call__(**options)
        return self

    def __eq__(self, other: Any) -> bool:
        if isinstance(self.extension, JournalExtension):
            self.extension.tolerance = self._tolerance
        self._tolerance = Tolerance()  # Like syrupy's options, it holds for one comparison.
        return super().__eq__(other)

    def get_assert_diff(self, **options: Any) -> list[str]:
        error = self.executions[self.num_executions - 1].exception
        if isinstance(error, NoRequests):
            return str(error).splitlines()
        return super().get_assert_diff(**options)


class JournalExtension(AmberSnapshotExtension):
    tolerance = Tolerance()
    # What the last journal said beyond its snapshot: when each of its requests arrived, and its
    # entries in their own order, as the first release stored parallel and resumed runs.
    _arrivals: Sequence[int] = ()
    _in_own_order: list[Any] | None = None

    def serialize(self, data: Any, **options: Any) -> str:
        if isinstance(data, RequestJournal) and not data:
            raise NoRequests(_NOTHING_ARRIVED)
        journal, exclude = list(_entries(data)), options.get("exclude")
        if any(map(is_request, journal)):
            requests = [_masked(line, exclude) for line in request_snapshots.lines_of(journal)]
            order = sorted(range(len(requests)), key=lambda n: request_snapshots.rank(requests[n]))
            self._arrivals = [n + 1 for n in order]
            return _text(REQUEST_FORMAT, [requests[n] for n in order])
        self._in_own_order = [_masked(entry, exclude) for entry in normalized_entries(journal)]
        return _text(FLOW_FORMAT, [_masked(entry, exclude) for entry in normalized_runs(journal)])

    def matches(self, *, serialized_data: Any, snapshot_data: Any) -> bool:
        if _lines(serialized_data) == _lines(snapshot_data):
            return True
        with suppress(*_UNREADABLE):
            form, old, new = _comparable(snapshot_data, serialized_data)
            if form == REQUEST_FORMAT:
                return request_snapshots.all_paired(old, new, self.tolerance)
            if self.tolerance.accepts(old, self._in_own_order):
                return True
            return self.tolerance.accepts(*_in_one_order(old, new))
        return False

    def diff_lines(self, serialized_data: Any, snapshot_data: Any, **options: Any) -> Iterator[str]:
        with suppress(*_UNREADABLE):
            form, old, new = _comparable(snapshot_data, serialized_data)
            if form == REQUEST_FORMAT:
                yield from list(describe_request_changes(old, new, self._arrivals, self.tolerance))
            elif old:
                yield from list(describe_changes(*_in_one_order(old, new), self.tolerance))
        yield from super().diff_lines(serialized_data, snapshot_data, **options)

    @classmethod
    def get_snapshot_name(cls, *, test_location: Any, index: Any = 0) -> str:
        """Without the implementation, so that a snapshot recorded from one holds another."""
        name = super().get_snapshot_name(test_location=test_location, index=index)
        item = test_location.item
        number = getattr(getattr(item, "callspec", None), "params", {}).get(FIXTURE)
        if number is None:
            return name
        own = re.escape(selected(item.config)[number].name)
        return re.sub(rf"\[{own}\]|(?<=[\[-]){own}-|-{own}(?=\])", "", name, count=1)


def _text(form: str, entries: list[Any]) -> str:
    return "\n".join([form, *(json.dumps(entry, default=repr) for entry in entries)])


def _comparable(old_text: object, new_text: object) -> tuple[str, list[Any], list[Any]]:
    (old_form, *old), (new_form, *new) = _lines(old_text), _lines(new_text)
    if old_form != new_form:
        raise ValueError("the formats differ")
    return new_form, list(map(json.loads, old)), list(map(json.loads, new))


def _in_one_order(old: list[Any], new: list[Any]) -> tuple[list[Any], list[Any]]:
    """Steps that may run together can also happen to run one after the other."""
    if is_parallel(old) or is_parallel(new):
        return without_order(old), without_order(new)
    return old, new


def _lines(text: object) -> list[str]:
    return [line.strip() for line in str(text).splitlines() if line.strip()]


def _entries(journal: Any) -> Iterator[Mapping[str, Any]]:
    if isinstance(journal, str | os.PathLike):
        return (entry for _, entry in read_entries(Path(journal)))
    entries = (
        [] if isinstance(journal, Mapping) or not hasattr(journal, "__iter__") else list(journal)
    )
    keys = {"type", "entry_type", "event"}
    if (
        not entries
        and journal not in ([], ())
        or not all(isinstance(entry, Mapping) and keys & entry.keys() for entry in entries)
    ):
        raise TypeError(
            f"a journal is a path, or a list of entries like result.journal, not {brief(journal)}"
        )
    return (entry for _, entry in plain_entries(enumerate(map(dict, entries), 1)))


def _masked(value: Any, exclude: Any, path: tuple[tuple[str, type], ...] = ()) -> Any:
    """Without the fields that syrupy's `exclude=props(...)` or `paths(...)` names."""
    if not exclude or not isinstance(value, dict):
        return value
    return {
        key: _masked(inner, exclude, (*path, (key, type(inner))))
        for key, inner in value.items()
        if not exclude(prop=key, path=path)
    }
