"""Journals as SQLite files: the reference engine's, and the flows project's."""

import contextlib
import shutil
import sqlite3
import tempfile
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import BinaryIO

from pytest_flowbudget._audit.envelope import Numbered
from pytest_flowbudget._audit.json_source import parse_line
from pytest_flowbudget._values.errors import InputError

MAGIC = b"SQLite format 3\0"
_OUR_APPLICATION_ID = 0x464C4244
_NEWEST_FORMAT = 1
_ENVELOPE_COLUMNS = ("seq", "entry_type", "step_id", "attempt", "at_ms", "payload")


def database_rows(name: str, path: Path, file: BinaryIO) -> Generator[Numbered, None, None]:
    """From a copy: even to read, SQLite would write beside a database in WAL mode."""
    with tempfile.TemporaryDirectory(prefix="flowbudget-") as folder:
        copy = Path(folder, "journal")
        with copy.open("wb") as target:
            shutil.copyfileobj(file, target)
        for suffix in ("-wal", "-journal"):
            with contextlib.suppress(FileNotFoundError):
                shutil.copyfile(f"{path.resolve()}{suffix}", f"{copy}{suffix}")
        with contextlib.closing(sqlite3.connect(copy)) as db:
            columns = {row[1] for row in db.execute("PRAGMA table_info(entries)")}
            if db.execute("PRAGMA application_id").fetchone()[0] == _OUR_APPLICATION_ID:
                yield from _our_rows(name, db)
            elif columns.issuperset(_ENVELOPE_COLUMNS):
                yield from _envelope_rows(name, db)
            else:
                raise InputError(f"{name}: this database is not a journal")


def _our_rows(name: str, db: sqlite3.Connection) -> Iterator[Numbered]:
    (version,) = db.execute("PRAGMA user_version").fetchone()
    if version > _NEWEST_FORMAT:
        raise InputError(f"{name}: journal format {version} needs a newer pytest-flowbudget")
    for seq, entry in db.execute("SELECT seq, CAST(entry AS TEXT) FROM entries ORDER BY seq"):
        yield seq, parse_line(name, seq, entry or "")


def _envelope_rows(name: str, db: sqlite3.Connection) -> Iterator[Numbered]:
    run_id = None
    with contextlib.suppress(sqlite3.OperationalError):
        run_id = dict(db.execute("SELECT key, value FROM meta")).get("run_id")
    columns = ", ".join(_ENVELOPE_COLUMNS[:-1])
    query = f"SELECT {columns}, CAST(payload AS TEXT) FROM entries ORDER BY seq"
    for row in db.execute(query):
        envelope = dict(zip(_ENVELOPE_COLUMNS, row, strict=True))
        yield (
            row[0],
            envelope | {"run_id": run_id, "payload": parse_line(name, row[0], row[-1] or "")},
        )
