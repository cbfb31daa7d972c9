"""The SQLite journal: the only thing that the engine remembers."""

import contextlib
import json
import os
import sqlite3
import time
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from pytest_flowbudget.engine._days import Day
from pytest_flowbudget.engine._meter import Spend

_APPLICATION_ID = 0x464C4244  # "FLBD"
_FORMAT_VERSION = 1
_LOCK_WAIT_S = 60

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
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {_FORMAT_VERSION}",
)
_IDENTITY = """SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)
    FROM pragma_application_id, pragma_user_version"""
_LAST_BALANCE = """SELECT day_start_ms, day_end_ms, day_tokens_input, day_tokens_output,
    day_microdollars, day_wallclock_ms FROM entries WHERE flow = ? ORDER BY seq DESC LIMIT 1"""
_DAY_SUM = """SELECT sum(tokens_input), sum(tokens_output), sum(microdollars), sum(wallclock_ms)
    FROM entries WHERE flow = ? AND at_ms >= ? AND at_ms < ?"""


class JournalError(Exception):
    """The journal cannot be read or written, so nothing more may be spent."""


class Journal:
    def __init__(self, path: str | os.PathLike[str] | None, fsync: bool) -> None:
        self._name = ":memory:" if path is None else os.path.abspath(path)
        with self._explaining_errors():
            self._db = sqlite3.connect(
                self._name, timeout=_LOCK_WAIT_S, isolation_level=None, check_same_thread=False
            )
            try:
                self._prepare(fsync)
            except BaseException:
                self._db.close()
                raise

    def close(self) -> None:
        self._db.close()

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        """Read and append with no other writer in between; commit on the way out."""
        with self._explaining_errors(), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            yield

    def append(self, entry: Mapping[str, Any]) -> None:
        self._db.execute("INSERT INTO entries (entry) VALUES (?)", [json.dumps(entry)])

    def book(self, entry: Mapping[str, Any], flow: str, day: Day, spend: Spend) -> None:
        """Append an entry that spends."""
        balance = map(sum, zip(self.day_total(flow, day), spend, strict=True))
        self._db.execute(
            "INSERT INTO entries VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            [json.dumps(entry), flow, entry["at_ms"], *spend, *day, *balance],
        )

    def day_total(self, flow: str, day: Day) -> Spend:
        last = self._db.execute(_LAST_BALANCE, [flow]).fetchone()
        if last and last[:2] == day:
            return Spend(*last[2:])
        # A new day, another zone, or a clock that was set back.
        sums = self._db.execute(_DAY_SUM, [flow, *day]).fetchone()
        return Spend(*(amount or 0 for amount in sums))

    def lines(self) -> Iterator[str]:
        with self._explaining_errors():
            for (entry,) in self._db.execute("SELECT entry FROM entries ORDER BY seq"):
                yield entry

    def _prepare(self, fsync: bool) -> None:
        # Checked before the first write, so that a file that is not ours is left as it was.
        empty = self._is_empty()
        self._db.execute(f"PRAGMA synchronous = {'FULL' if fsync else 'OFF'}")
        self._use_write_ahead_log()
        if empty:
            with self.transaction():
                if self._is_empty():  # Another process may have been quicker.
                    for statement in _SCHEMA:
                        self._db.execute(statement)

    def _is_empty(self) -> bool:
        application, version, tables = self._db.execute(_IDENTITY).fetchone()
        if tables and application != _APPLICATION_ID:
            raise JournalError(f"journal {self._name}: this database is not a flowbudget journal")
        if version > _FORMAT_VERSION:
            raise JournalError(
                f"journal {self._name}: its format ({version}) is newer than this release reads "
                f"({_FORMAT_VERSION}); upgrade pytest-flowbudget"
            )
        return not tables

    def _use_write_ahead_log(self) -> None:
        # SQLite does not wait for the lock that this switch needs, so we do.
        deadline = time.monotonic() + _LOCK_WAIT_S
        while True:
            try:
                self._db.execute("PRAGMA journal_mode = WAL")
                return
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.005)

    @contextlib.contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise JournalError(f"journal {self._name}: {error}") from error


def total_spend(entries: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    """The sum of a journal as a spend object. `steps_without_spend` counts what it lacks."""
    totals, steps_without_spend = Spend(), 0
    for entry in entries:
        if entry.get("type") != "step.completed":
            continue
        spend = entry.get("spend")
        if spend is None:
            steps_without_spend += 1
            continue
        totals = Spend(
            totals.tokens_input + spend["tokens_input"],
            totals.tokens_output + spend["tokens_output"],
            totals.microdollars + round(spend["dollars"] * 1_000_000),
            totals.wallclock_ms + spend["wallclock_ms"],
        )
    return {**totals.as_json(), "steps_without_spend": steps_without_spend}
