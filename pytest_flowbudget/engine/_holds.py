"""Which runs a live engine is working on."""

import contextlib
import os
import sqlite3


class Holds:
    """A hold is the lock on an empty database beside the journal, one for each run.

    So it ends with its process, is not passed on to a forked child, and is not in a copy of the
    folder. It needs no clock and no process id.
    """

    def __init__(self, journal_path: str | None) -> None:
        self._journal_path = journal_path
        self._held: dict[int, sqlite3.Connection | None] = {}

    def take(self, run: int) -> bool:
        """Call it in a transaction of the journal. False if the run is held already."""
        if run in self._held:
            return False
        if self._journal_path is None:
            self._held[run] = None
            return True
        lock = sqlite3.connect(
            self._path(run), timeout=0, isolation_level=None, check_same_thread=False
        )
        try:
            lock.execute("PRAGMA journal_mode = MEMORY")
            lock.execute("BEGIN EXCLUSIVE")
        except sqlite3.Error as error:
            lock.close()
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                return False
            raise
        self._held[run] = lock
        return True

    def release(self, run: int) -> None:
        if lock := self._held.pop(run, None):
            lock.close()

    def remove(self, run: int) -> None:
        """Also delete the file. Only in a transaction, when nobody can be about to lock it."""
        self.release(run)
        if self._journal_path:
            with contextlib.suppress(OSError):
                os.unlink(self._path(run))

    def release_all(self) -> None:
        for run in list(self._held):
            self.release(run)

    def _path(self, run: int) -> str:
        return f"{self._journal_path}-hold-{run}"
