"""The SQLite journal: the only thing that the engine remembers."""

import contextlib
import json
import os
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from pytest_flowbudget.engine import _database
from pytest_flowbudget.engine._days import Day
from pytest_flowbudget.engine._errors import JournalError
from pytest_flowbudget.engine._holds import Holds
from pytest_flowbudget.engine._meter import Spend

Entry = dict[str, Any]

_BALANCE = """day_start_ms, day_end_ms,
    day_tokens_input, day_tokens_output, day_microdollars, day_wallclock_ms"""
_LAST_BALANCE = f"SELECT {_BALANCE} FROM entries WHERE flow = ? ORDER BY seq DESC LIMIT 1"
_DAY_SUM = """SELECT sum(tokens_input), sum(tokens_output), sum(microdollars), sum(wallclock_ms)
    FROM entries WHERE flow = ? AND at_ms >= ? AND at_ms < ?"""
_LAST_UNFINISHED = """SELECT run, run_id FROM unfinished
    WHERE flow = ? AND run_id = coalesce(?, run_id) ORDER BY run DESC LIMIT 1"""
_ENTRIES_OF_RUN = f"""SELECT entry, tokens_input, tokens_output, microdollars, wallclock_ms,
    {_BALANCE} FROM unfinished JOIN entries USING (seq)
    WHERE unfinished.flow = ? AND run = ? ORDER BY unfinished.seq"""
_NOT_INDEXED = 0  # In place of a `seq`, for a run that an older release left unfinished.


class RunKey(NamedTuple):
    flow: str
    number: int
    run_id: str


class Booking(NamedTuple):
    """An attempt's spend, and its flow's total for that day once it was added."""

    spend: Spend
    day: Day
    day_total: Spend


class Journal:
    """Everything but `lines` and `close` is called inside `transaction`."""

    def __init__(self, path: str | os.PathLike[str] | None, fsync: _database.Fsync) -> None:
        # SQLite keeps its side files beside a link's target, and the holds belong there too.
        self._path = None if path is None else os.path.realpath(path)
        self._fsync = fsync
        self._has_index = False
        self._unlocked_since_ns: int | None = None
        self.holds = Holds(self._path)
        self.lock = threading.RLock()
        self._open()

    def close(self) -> None:
        with self.lock:
            self.holds.release_all()
            self._db.close()
            self._read_only = False

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        """Read and append with no other writer in between; commit on the way out."""
        with self.lock:
            if self._reopen_if_read_only():
                raise self._error("the file is read-only")
            try:
                with self._db:
                    self._db.execute("BEGIN IMMEDIATE")
                    if not self._has_index:
                        self._index_unfinished_runs()
                    yield
            except sqlite3.Error as error:
                raise self._error(error) from error
            self._has_index = True

    def start(self, entry: Entry) -> RunKey:
        """Append a `run.started`."""
        run = RunKey(entry["flow"], self._insert(entry), entry["run_id"])
        self._index(run, run.number)
        return run

    def append(self, run: RunKey, entry: Entry) -> None:
        self._index(run, self._insert(entry))

    def book(self, run: RunKey, entry: Entry, day: Day, spend: Spend) -> Booking:
        """Append an entry that spends."""
        balance = self.day_total(run.flow, day).plus(spend)
        row = self._db.execute(
            "INSERT INTO entries VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            [json.dumps(entry), _storable(run.flow), entry["at_ms"], *spend, *day, *balance],
        )
        self._index(run, row.lastrowid or 0)
        return Booking(spend, day, balance)

    def finish(self, run: RunKey, entry: Entry) -> None:
        """Append a `run.completed`."""
        self._insert(entry)
        self._drop_index(run)

    def day_total(self, flow: str, day: Day) -> Spend:
        last = self._db.execute(_LAST_BALANCE, [_storable(flow)]).fetchone()
        if last is None:
            return Spend()
        if last[:2] == day:
            return Spend(*last[2:])
        # A new day, another zone, or a clock that was set back.
        sums = self._db.execute(_DAY_SUM, [_storable(flow), *day]).fetchone()
        return Spend(*(amount or 0 for amount in sums))

    def last_unfinished(self, flow: str, run_id: str | None) -> RunKey | None:
        names = [_storable(flow), None if run_id is None else _storable(run_id)]
        while row := self._db.execute(_LAST_UNFINISHED, names).fetchone():
            run = RunKey(flow, *row)
            if self._finish_index(run):
                return run
        return None

    def history(self, run: RunKey) -> list[tuple[Entry, Booking | None]]:
        """The entries of an unfinished run."""
        rows = self._db.execute(_ENTRIES_OF_RUN, [_storable(run.flow), run.number])
        return [(json.loads(entry), _booking(amounts)) for entry, *amounts in rows]

    def lines(self) -> Iterator[str]:
        with self.lock:
            self._reopen_if_read_only()
            try:
                for (entry,) in self._db.execute("SELECT entry FROM entries ORDER BY seq"):
                    yield entry
            except sqlite3.Error as error:
                raise self._error(error) from error
            if self._unlocked_since_ns is not None and self._path:
                self._check_unchanged(self._path)

    def _check_unchanged(self, path: str) -> None:
        """SQLite reads a closed, read-only journal with no lock."""
        if os.stat(path).st_mtime_ns != self._unlocked_since_ns:
            raise self._error("it was written to while it was being read; read it again")

    def _open(self) -> None:
        path = self._path
        self._unlocked_since_ns = None
        try:
            if path and _database.is_read_only(path):
                self._unlocked_since_ns = _database.closed_since_ns(path)
                self._db = _database.open_to_read(path, self._unlocked_since_ns is not None)
                self._read_only = True
            else:
                self._db, self._read_only = _database.open_to_write(path, self._fsync), False
        except sqlite3.Error as error:
            raise self._error(error) from error

    def _reopen_if_read_only(self) -> bool:
        """The file's mode or its content may have changed. Returns whether it is still so."""
        if self._read_only:
            self._db.close()
            self._open()
        return self._read_only

    def _error(self, problem: object) -> JournalError:
        return JournalError(f"journal {self._path or 'in memory'}: {problem}")

    def _insert(self, entry: Entry) -> int:
        row = self._db.execute("INSERT INTO entries (entry) VALUES (?)", [json.dumps(entry)])
        return row.lastrowid or 0

    def _index(self, run: RunKey, seq: int) -> None:
        row = [_storable(run.flow), run.number, seq, run.run_id]
        self._db.execute("INSERT INTO unfinished VALUES (?, ?, ?, ?)", row)

    def _drop_index(self, run: RunKey) -> None:
        key = [_storable(run.flow), run.number]
        self._db.execute("DELETE FROM unfinished WHERE flow = ? AND run = ?", key)

    def _index_unfinished_runs(self) -> None:
        """A journal from before resuming gets the table at its first write."""
        if self._db.execute("SELECT 1 FROM sqlite_master WHERE name = 'unfinished'").fetchone():
            return
        self._db.execute(_database.UNFINISHED)
        runs = {}
        for seq, entry in self._entries_with('"type": "run.', since=0):
            if entry["type"] == "run.started":
                runs[entry["run_id"]] = RunKey(entry["flow"], seq, entry["run_id"])
            elif entry["type"] == "run.completed":
                runs.pop(entry["run_id"], None)
        for run in runs.values():
            self._index(run, _NOT_INDEXED)

    def _finish_index(self, run: RunKey) -> bool:
        """Find the entries of an older release's run. False if that has finished it meanwhile."""
        marker = [_storable(run.flow), run.number, _NOT_INDEXED]
        query = "DELETE FROM unfinished WHERE flow = ? AND run = ? AND seq = ?"
        if self._db.execute(query, marker).rowcount:
            for seq, entry in self._entries_with(f'"run_id": "{run.run_id}"', since=run.number):
                self._index(run, seq)
                if entry["type"] == "run.completed":
                    self._drop_index(run)
                    return False
        return True

    def _entries_with(self, text: str, since: int) -> Iterator[tuple[int, Entry]]:
        query = "SELECT seq, entry FROM entries WHERE seq >= ? AND instr(entry, ?) ORDER BY seq"
        for seq, entry in self._db.execute(query, [since, text]):
            yield seq, json.loads(entry)


def _booking(amounts: list[Any]) -> Booking | None:
    if amounts[0] is None:
        return None
    return Booking(Spend(*amounts[:4]), Day(*amounts[4:6]), Spend(*amounts[6:]))


def _storable(name: str) -> str | bytes:
    """SQLite's text has no lone surrogates, which a name taken from a file's name can have."""
    try:
        name.encode()
    except UnicodeEncodeError:
        return name.encode(errors="surrogatepass")
    return name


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
