"""Journal snapshots, as a syrupy extension."""

import dataclasses
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple, Self

from syrupy.assertion import SnapshotAssertion
from syrupy.extensions.amber import AmberSnapshotExtension

from pytest_flowbudget._application.journal import RequestJournal, is_request
from pytest_flowbudget._application.snapshots.flows import FlowJournal
from pytest_flowbudget._application.snapshots.lines import HEADING
from pytest_flowbudget._application.snapshots.requests import Requests
from pytest_flowbudget._application.snapshots.tolerance import Tolerance
from pytest_flowbudget._audit.entries import plain_entries
from pytest_flowbudget._audit.sources import read_entries
from pytest_flowbudget._values.entries import is_number
from pytest_flowbudget._values.text import brief

_IMPLEMENTATION = "_flowbudget_implementation"
_NOTHING_ARRIVED = """No request reached flowbudget_provider, so there is no cost to compare.
Does the code call a model on this path? A cache, a mock or a cassette may have answered first."""
_NOT_RECORDED = "This snapshot does not exist. To record it, run pytest --snapshot-update."
# Without -vv, pytest cuts an explanation that is longer.
_LINES_SHOWN, _CHARACTERS_SHOWN = 7, 600


class NoRequests(AssertionError):
    """There is nothing to compare, and nothing may be recorded."""


class SnapshotOptions(NamedTuple):
    tolerance: Tolerance = Tolerance()
    per_month: float | None = None
    is_updating: bool = False


class JournalAssertion(SnapshotAssertion):
    """syrupy's own assertion, with two more options."""

    _settings = SnapshotOptions()
    _shares_its_test = False

    @classmethod
    def like(cls, snapshot: SnapshotAssertion, *, is_also_used: bool) -> Self:
        names = (field.name for field in dataclasses.fields(snapshot) if field.init)
        options: dict[str, Any] = {name: getattr(snapshot, name) for name in names}
        options["extension_class"] = JournalExtension
        assertion = cls(**options)
        assertion._shares_its_test = is_also_used
        return assertion

    def __call__(
        self, *, tolerance: float | None = None, per_month: float | None = None, **options: Any
    ) -> Self:
        __tracebackhide__ = True
        if per_month is not None and not (is_number(per_month) and 0 < per_month < 1e15):
            raise ValueError(f"per_month is {brief(per_month)}, but must be a number above zero")
        if tolerance is not None:
            self._settings = self._settings._replace(tolerance=Tolerance(tolerance))
        if per_month is not None:
            self._settings = self._settings._replace(per_month=per_month)
        super().__call__(**options)
        return self

    def __eq__(self, other: Any) -> bool:
        if isinstance(self.extension, JournalExtension):
            self.extension.settings = self._settings._replace(is_updating=self.update_snapshots)
        self._settings = SnapshotOptions()  # Like syrupy's options, they hold for one comparison.
        if self._needs_another_name():
            super().__call__(name=f"journal.{self.index}" if self.index else "journal")
        return super().__eq__(other)

    def get_assert_diff(self, **options: Any) -> list[str]:
        result = self.executions[self.num_executions - 1]
        if isinstance(result.exception, NoRequests):
            return str(result.exception).splitlines()
        if not result.exception and result.recalled_data is None:
            return [_NOT_RECORDED]
        lines = super().get_assert_diff(**options)
        explanation = getattr(self.extension, "explanation", [])
        if len(explanation) > _LINES_SHOWN or len("".join(explanation)) > _CHARACTERS_SHOWN:
            self.test_location.item.add_report_section("call", "cost", "\n".join(explanation))
        return lines

    def _needs_another_name(self) -> bool:
        """syrupy's own `snapshot` has the test's name, unless a journal is already stored there."""
        if not self._shares_its_test or isinstance(self.index, str):
            return False
        stored, _ = self._recall_data(index=self.index)
        return self.update_snapshots or not str(stored).lstrip().startswith(HEADING)


class JournalExtension(AmberSnapshotExtension):
    settings = SnapshotOptions()
    explanation: list[str] = []
    _journal: FlowJournal | Requests

    def serialize(self, data: Any, **options: Any) -> str:
        if isinstance(data, RequestJournal) and not data:
            raise NoRequests(_NOTHING_ARRIVED)
        entries, exclude = _entries(data), options.get("exclude")
        if any(map(is_request, entries)):
            self._journal = Requests(entries, exclude, self.settings.per_month)
        else:
            self._journal = FlowJournal(entries, exclude)
        return self._journal.text

    def matches(self, *, serialized_data: Any, snapshot_data: Any) -> bool:
        headings = {
            str(text).strip().partition("\n")[0].strip()
            for text in (serialized_data, snapshot_data)
        }
        if self.settings.is_updating and len(headings) > 1:
            return False
        return self._journal.matches(str(snapshot_data), self.settings.tolerance)

    def diff_lines(self, serialized_data: Any, snapshot_data: Any, **options: Any) -> Iterator[str]:
        self.explanation = list(self._journal.explain(str(snapshot_data), self.settings.tolerance))
        yield from self.explanation
        # For requests it says no more, and takes quadratic time.
        if not self.explanation or isinstance(self._journal, FlowJournal):
            yield from super().diff_lines(serialized_data, snapshot_data, **options)

    @classmethod
    def get_snapshot_name(cls, *, test_location: Any, index: Any = 0) -> str:
        """Without the implementation, so that a snapshot recorded from one holds another."""
        name = super().get_snapshot_name(test_location=test_location, index=index)
        item = test_location.item
        number = getattr(getattr(item, "callspec", None), "params", {}).get(_IMPLEMENTATION)
        if number is None:
            return name
        from pytest_flowbudget._pytest.selection import selected  # It imports the whole kit.

        own = re.escape(selected(item.config)[number].name)
        return re.sub(rf"\[{own}\]|(?<=[\[-]){own}-|-{own}(?=\])", "", name, count=1)


def _entries(journal: Any) -> list[Mapping[str, Any]]:
    if isinstance(journal, str | os.PathLike):
        return [entry for _, entry in read_entries(Path(journal))]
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
    if any(map(is_request, entries)):
        return entries
    return [entry for _, entry in plain_entries(enumerate(map(dict, entries), 1))]
