"""Opening the journal's file.

Only SQLite may open it: when a process closes any descriptor of a file, POSIX drops all of its
locks on that file, and another process then deletes the write-ahead log from under this one.
"""

import contextlib
import os
import sqlite3
import stat
import time
from pathlib import Path
from typing import Literal

from pytest_flowbudget.engine._errors import JournalError

Fsync = bool | Literal["never"]

_APPLICATION_ID = 0x464C4244  # "FLBD"
_FORMAT_VERSION = 1
_LOCK_WAIT_S = 60

# Where the entries of each unfinished run are, so that resuming reads no others. `run` is the
# `seq` of its `run.started`. Readers and older writers of format 1 ignore this table.
UNFINISHED = """CREATE TABLE unfinished (
    flow TEXT, run INTEGER, seq INTEGER, run_id TEXT, PRIMARY KEY (flow, run, seq)) WITHOUT ROWID"""

# A row that books spend also carries its flow's balance for that day, as a bank statement does.
# So the gate reads one row, however long the day has been.
_SCHEMA = (
    """CREATE TABLE entries (
        seq INTEGER PRIMARY KEY, entry TEXT NOT NULL, flow TEXT, at_ms INTEGER,
        tokens_input INTEGER, tokens_output INTEGER, microdollars INTEGER, wallclock_ms INTEGER,
        day_start_ms INTEGER, day_end_ms INTEGER, day_tokens_input INTEGER,
        day_tokens_output INTEGER, day_microdollars INTEGER, day_wallclock_ms INTEGER)""",
    "CREATE INDEX spend_in_order ON entries (flow) WHERE flow IS NOT NULL",
    "CREATE INDEX spend_by_time ON entries (flow, at_ms) WHERE flow IS NOT NULL",
    UNFINISHED,
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {_FORMAT_VERSION}",
)


def is_read_only(path: str) -> bool:
    return not os.access(path, os.W_OK) and os.path.exists(path)


def open_to_write(path: str | None, fsync: Fsync) -> sqlite3.Connection:
    """Makes the journal if there is none. With no path, it is in memory."""
    if path:
        _make_side_files_writable(path)
    with contextlib.ExitStack() as on_error:
        db = _connect(path or ":memory:")
        on_error.callback(db.close)
        # Checked before the first write, so that a file that is not ours is left as it was.
        empty = _is_empty(db, path)
        if fsync == "never":
            db.execute("PRAGMA synchronous = OFF")
        else:
            # In WAL mode, NORMAL can lose the last commits to a power cut, but never the file.
            db.execute(f"PRAGMA synchronous = {'FULL' if fsync else 'NORMAL'}")
            db.execute("PRAGMA fullfsync = ON")  # On macOS, a plain fsync stops at the drive.
        if empty:
            db.execute("PRAGMA page_size = 1024")  # Each small commit writes whole pages.
        _use_write_ahead_log(db)
        if empty:
            with db:
                db.execute("BEGIN IMMEDIATE")
                if _is_empty(db, path):  # Another process may have been quicker.
                    for statement in _SCHEMA:
                        db.execute(statement)
        on_error.pop_all()
    return db


def closed_since_ns(path: str) -> int | None:
    """When the file was last written, if nobody has it open: with no log, it is all there is."""
    return None if os.path.exists(f"{path}-wal") else os.stat(path).st_mtime_ns


def open_to_read(path: str, is_closed: bool) -> sqlite3.Connection:
    """Leaves no files behind: a reader's `-wal` and `-shm` would lock the journal's owner out."""
    options = "immutable=1" if is_closed else "mode=ro"
    with contextlib.ExitStack() as on_error:
        db = _connect(f"{Path(path).as_uri()}?{options}", uri=True)
        on_error.callback(db.close)
        _is_empty(db, path)
        on_error.pop_all()
    return db


def _connect(name: str, uri: bool = False) -> sqlite3.Connection:
    return sqlite3.connect(
        name, timeout=_LOCK_WAIT_S, isolation_level=None, check_same_thread=False, uri=uri
    )


def _make_side_files_writable(path: str) -> None:
    """Whoever read the journal while it was read-only left them with that mode."""
    for side_file in (f"{path}-wal", f"{path}-shm"):
        if is_read_only(side_file):
            with contextlib.suppress(OSError):  # Somebody else's: SQLite will refuse to write.
                os.chmod(side_file, stat.S_IMODE(os.stat(path).st_mode))


def _is_empty(db: sqlite3.Connection, path: str | None) -> bool:
    # In this order: if another process is making the journal, its tables come with its id.
    (has_tables,) = db.execute("SELECT count(*) FROM sqlite_master").fetchone()
    if not has_tables:
        return True
    if db.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
        raise JournalError(f"journal {path}: this database is not a flowbudget journal")
    (version,) = db.execute("PRAGMA user_version").fetchone()
    if version > _FORMAT_VERSION:
        raise JournalError(
            f"journal {path}: its format ({version}) is newer than this release reads "
            f"({_FORMAT_VERSION}); upgrade pytest-flowbudget"
        )
    return False


def _use_write_ahead_log(db: sqlite3.Connection) -> None:
    # SQLite does not wait for the lock that this switch needs, so we do.
    deadline = time.monotonic() + _LOCK_WAIT_S
    while True:
        try:
            db.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.005)
