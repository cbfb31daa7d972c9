"""Leaving out what another file has already told of a run, as successive exports do."""

import math
import sqlite3
from collections.abc import Iterable, Iterator
from typing import TypeGuard

from pytest_flowbudget._audit.entries import Numbered
from pytest_flowbudget._audit.envelope import Entry


def is_unique(run_id: object) -> TypeGuard[str]:
    """A short id such as "r1" may well be used again for another run."""
    return type(run_id) is str and len(run_id) >= 16


class Repeats:
    """A run is known by its id and the time of its start. One that is resumed starts later."""

    def __init__(self) -> None:
        self.runs = 0
        # A temporary file, since there may be millions.
        self._db = sqlite3.connect("")
        self._db.execute("CREATE TABLE starts (start TEXT PRIMARY KEY, file TEXT) WITHOUT ROWID")
        # How many entries of each unfinished run have been let through, and how far each file is.
        self._told: dict[str, int] = {}
        self._places: dict[tuple[str, str], tuple[str, int]] = {}

    def close(self) -> None:
        self._db.close()

    def without(self, file: str, entries: Iterable[Numbered]) -> Iterator[Numbered]:
        for numbered in entries:
            entry = numbered[1]
            run_id = entry.get("run_id")
            if not is_unique(run_id) or self._is_new(entry, (file, run_id)):
                yield numbered

    def _is_new(self, entry: Entry, key: tuple[str, str]) -> bool:
        start, count = self._places.get(key, ("", 0))
        if not start and entry["type"] == "run.started":
            start = ascii((key[1], entry.get("at_ms")))
            if self._was_first_in(key[0], start):
                self._told[start] = 0
            else:
                self.runs += 1
        elif not start:
            return True
        self._places[key] = start, count + 1
        if is_new := count >= self._told.get(start, math.inf):
            self._told[start] = count + 1
        if entry["type"] == "run.completed":
            del self._places[key]
            self._told.pop(start, None)
        return is_new

    def _was_first_in(self, file: str, start: str) -> bool:
        """Within one file, a run that starts again is another run."""
        row = (start, ascii(file))
        if self._db.execute("INSERT OR IGNORE INTO starts VALUES (?, ?)", row).rowcount:
            return True
        query = "SELECT 1 FROM starts WHERE start = ? AND file = ?"
        return self._db.execute(query, row).fetchone() is not None
