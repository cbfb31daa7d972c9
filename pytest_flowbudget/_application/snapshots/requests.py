"""An application's requests in this run, held against its stored snapshot."""

from collections.abc import Iterator, Mapping
from typing import Any

from pytest_flowbudget._application.journal import RequestEntry, is_request
from pytest_flowbudget._application.snapshots import lines
from pytest_flowbudget._application.snapshots.comparison import Change, compare
from pytest_flowbudget._application.snapshots.explanation import explain
from pytest_flowbudget._application.snapshots.lines import Line, Snapshot
from pytest_flowbudget._application.snapshots.lost_cache import why_uncached
from pytest_flowbudget._application.snapshots.masking import masked
from pytest_flowbudget._application.snapshots.tolerance import Tolerance
from pytest_flowbudget._values.text import printable

_EXCERPT = 40


class Requests:
    def __init__(
        self, entries: list[Mapping[str, Any]], exclude: Any, per_month: float | None
    ) -> None:
        self._entries = [entry for entry in entries if is_request(entry)]
        self._lines = [masked(lines.line_of(entry), exclude) for entry in self._entries]
        for line in self._lines:
            if "dollars" not in line.get("spend", {}):
                line.pop("output_price", None)  # A test that masks dollars means prices too.
        self._per_month = per_month
        self.text = str(Snapshot(sorted(self._lines, key=lines.rank), per_month))
        self._compared: tuple[Snapshot, Snapshot, list[Change]] | None = None

    def matches(self, stored: str, tolerance: Tolerance) -> bool:
        try:
            old = lines.read_snapshot(stored)
        except ValueError:
            return False
        is_current = old.format == lines.FORMAT
        if not is_current:
            self._lines = list(map(lines.as_in_format_2, self._lines))
        changes = compare(old.lines, self._lines, tolerance)
        self._compared = old, Snapshot(self._lines, self._per_month), changes
        return not changes and (old.per_month == self._per_month or not is_current)

    def explain(self, stored: str, tolerance: Tolerance) -> Iterator[str]:
        """What `matches` found. Nothing if it could not read the snapshot."""
        if self._compared:
            yield from explain(*self._compared, self)

    def name_of(self, line: Line) -> str:
        entry = self._entry_of(line)
        site = entry.request.call_site if isinstance(entry, RequestEntry) else None
        return printable(f"{entry['id']} ({site})" if site else str(entry["id"]))

    def excerpt_of(self, line: Line) -> str:
        entry = self._entry_of(line)
        text = entry.request.prompt.text if isinstance(entry, RequestEntry) else ""
        return f", {text[:_EXCERPT]!r}" if text else ""

    def why_uncached(self, line: Line) -> str | None:
        entry = self._entry_of(line)
        whole = [each for each in self._entries if isinstance(each, RequestEntry)]
        return why_uncached(entry, whole) if isinstance(entry, RequestEntry) else None

    def _entry_of(self, line: Line) -> Mapping[str, Any]:
        return next(e for e, own in zip(self._entries, self._lines, strict=True) if own is line)
