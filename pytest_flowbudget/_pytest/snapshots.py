"""Journal snapshots, as a syrupy extension."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from syrupy.extensions.amber import AmberSnapshotExtension

from pytest_flowbudget._audit.envelope import plain_entries
from pytest_flowbudget._audit.sources import read_entries
from pytest_flowbudget._pytest.selection import FIXTURE, selected
from pytest_flowbudget._pytest.snapshot_changes import describe_changes
from pytest_flowbudget._values.normalized_journal import normalized_entries
from pytest_flowbudget._values.text import brief

FORMAT_LINE = "flowbudget journal, format 1"


class JournalExtension(AmberSnapshotExtension):
    def serialize(self, data: Any, **options: Any) -> str:
        entries = [
            _masked(entry, options.get("exclude")) for entry in normalized_entries(_entries(data))
        ]
        return "\n".join([FORMAT_LINE, *(json.dumps(entry, default=repr) for entry in entries)])

    def matches(self, *, serialized_data: Any, snapshot_data: Any) -> bool:
        return _lines(serialized_data) == _lines(snapshot_data)

    def diff_lines(self, serialized_data: Any, snapshot_data: Any, **options: Any) -> Iterator[str]:
        yield from describe_changes(_lines(snapshot_data)[1:], _lines(serialized_data)[1:])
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
