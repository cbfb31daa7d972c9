"""The threads, tasks and pooled jobs that a test starts. They may send after it has ended."""

import asyncio
import threading
import weakref
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

_Work = threading.Thread | asyncio.Task[Any] | Future[Any]


@dataclass
class Owner:
    """A test, as the work that it started knows it."""

    name: str
    # The test has since read its journal or its totals, which a later request is not in.
    has_been_read: bool = False


class Background:
    def __init__(self) -> None:
        # The test that is running.
        self.test: Owner | None = None
        self._owners = weakref.WeakKeyDictionary[_Work, Owner]()
        self._job = threading.local()

    @property
    def owner(self) -> Owner | None:
        """Of the task, the job or the thread that is running here."""
        of_the_task = self._owners.get(task) if (task := _current_task()) else None
        of_the_job: Owner | None = getattr(self._job, "owner", None)
        return of_the_task or of_the_job or self._owners.get(threading.current_thread())

    @property
    def starter(self) -> Owner | None:
        """Whose the work is that starts now."""
        return self.test or self.owner

    @property
    def is_busy(self) -> bool:
        return any(_is_unfinished(reference()) for reference in self._owners.keyrefs())

    def add(self, work: _Work) -> None:
        if owner := self.starter:
            self._owners[work] = owner

    def note_reading(self) -> None:
        """The test reads its journal. Its own task, and what it starts later, are not late."""
        if self.test:
            self.test.has_been_read, self.test = True, Owner(self.test.name)
            if task := _current_task():
                self.add(task)

    @contextmanager
    def job_of(self, owner: Owner) -> Iterator[None]:
        before, self._job.owner = getattr(self._job, "owner", None), owner
        try:
            yield
        finally:
            self._job.owner = before


def _current_task() -> asyncio.Task[Any] | None:
    with suppress(RuntimeError):  # No loop is running.
        return asyncio.current_task()
    return None


def _is_unfinished(work: _Work | None) -> bool:
    if isinstance(work, threading.Thread):
        return work.is_alive()
    if isinstance(work, asyncio.Task) and work.get_loop().is_closed():
        return False
    return work is not None and not work.done()
