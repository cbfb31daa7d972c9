"""Journals as SQLite files: the reference engine's, and the flows project's.

Only SQLite opens them. When a process closes a descriptor of a file, POSIX drops all its locks on
that file; and a copy made while a database is written may be damaged. Both engines only append,
so rows that are read in batches, each a transaction of its own, are one consistent journal.
"""

import contextlib
import os
import sqlite3
import time
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

from pytest_flowbudget._audit.entries import NotAJournal, Numbered
from pytest_flowbudget._audit.json_source import parse_line
from pytest_flowbudget._values.errors import InputError

MAGIC = b"SQLite format 3\0"
_OUR_APPLICATION_ID = 0x464C4244
_NEWEST_FORMAT = 1
_ENVELOPE_COLUMNS = ("seq", "entry_type", "step_id", "attempt", "at_ms", "payload")
_BATCH = 2000
_LOCK_WAIT_S = 60
# Longer than one tick of the clock that stamps files.
_TICK_S = 0.02


def is_database(path: Path) -> bool:
    try:
        _fetch(path, "immutable=1", "PRAGMA schema_version")
    except sqlite3.Error as error:
        return error.sqlite_errorcode not in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CANTOPEN)
    return True


def database_rows(name: str, path: Path) -> Generator[Numbered, None, None]:
    path = path.resolve()  # SQLite keeps its side files beside a link's target.
    columns = {row[1] for row in _query(path, "PRAGMA table_info(entries)")}
    marks = "SELECT * FROM pragma_application_id, pragma_user_version, pragma_schema_version"
    ((application_id, version, has_tables),) = _query(path, marks)
    if application_id == _OUR_APPLICATION_ID:
        if version > _NEWEST_FORMAT:
            raise InputError(f"{name}: journal format {version} needs a newer pytest-flowbudget")
        for seq, entry in _rows(path, "seq, CAST(entry AS TEXT)"):
            yield seq, parse_line(name, seq, entry or "")
    elif columns.issuperset(_ENVELOPE_COLUMNS):
        has_meta = _query(path, "PRAGMA table_info(meta)")
        meta = dict(_query(path, "SELECT key, value FROM meta") if has_meta else [])
        for row in _rows(path, f"{', '.join(_ENVELOPE_COLUMNS[:-1])}, CAST(payload AS TEXT)"):
            envelope = dict(zip(_ENVELOPE_COLUMNS, row, strict=True), run_id=meta.get("run_id"))
            yield row[0], envelope | {"payload": parse_line(name, row[0], row[-1] or "")}
    elif has_tables:
        raise NotAJournal(f"{name}: this database is not a journal")


def _rows(path: Path, columns: str) -> Iterator[Any]:
    """Those that were there when the reading began."""
    ((seq, last),) = _query(
        path, "SELECT (SELECT min(seq) - 1 FROM entries), max(seq) FROM entries"
    )
    query = f"SELECT {columns} FROM entries WHERE seq > ? AND seq <= ? ORDER BY seq LIMIT {_BATCH}"
    while seq != last and (rows := _query(path, query, seq, last)):
        yield from rows
        seq = rows[-1][0]


def _query(path: Path, query: str, *values: object) -> list[Any]:
    """To take locks, SQLite would make files beside a closed journal, and leave them there.

    So a closed one is read with no locks, and again with them if it was opened meanwhile.
    """
    if before := _state_if_closed(path):
        if abs(time.time() - before[0] / 1e9) < _TICK_S:
            time.sleep(_TICK_S)
        try:
            rows = _fetch(path, "immutable=1", query, *values)
            if _state_if_closed(path) == before:
                return rows
        except sqlite3.Error:
            if _state_if_closed(path) == before:
                raise
    return _fetch(path, "mode=ro", query, *values)


def _state_if_closed(path: Path) -> tuple[int, int] | None:
    if os.path.exists(f"{path}-wal") or os.path.exists(f"{path}-journal"):
        return None
    status = path.stat()
    return status.st_mtime_ns, status.st_size


def _fetch(path: Path, options: str, query: str, *values: object) -> list[Any]:
    address = f"{path.absolute().as_uri()}?{options}"
    with contextlib.closing(sqlite3.connect(address, timeout=_LOCK_WAIT_S, uri=True)) as db:
        return db.execute(query, values).fetchall()
