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
class TestPhase:
    """A test up to its next reading of the journal. It owns the work that starts in that time."""

    name: str
    # The test has since read its journal or its totals, which a later request is not in.
    has_been_read: bool = False


class Background:
    def __init__(self) -> None:
        # The test that is running.
        self.test: TestPhase | None = None
        self._owners = weakref.WeakKeyDictionary[_Work, TestPhase]()
        self._job = threading.local()

    @property
    def owner(self) -> TestPhase | None:
        """Of the task, the job or the thread that is running here."""
        of_the_task = self._owners.get(task) if (task := _current_task()) else None
        of_the_job: TestPhase | None = getattr(self._job, "owner", None)
        return of_the_task or of_the_job or self._owners.get(threading.current_thread())

    @property
    def starter(self) -> TestPhase | None:
        """Who owns the work, or the request, that starts here and now."""
        owner, test = self.owner, self.test
        # A later test may hand its own work to a thread that an earlier one started.
        return test if test and (not owner or owner.name != test.name) else owner

    @property
    def is_busy(self) -> bool:
        return any(_is_unfinished(reference()) for reference in self._owners.keyrefs())

    def add(self, work: _Work) -> None:
        if owner := self.starter:
            self._owners[work] = owner

    def note_reading(self) -> None:
        """The test reads its journal. Its own task, and what it starts later, are not late."""
        if self.test:
            self.test.has_been_read = True
            self.test = TestPhase(self.test.name)
            if task := _current_task():
                self._owners[task] = self.test

    @contextmanager
    def job_of(self, owner: TestPhase) -> Iterator[None]:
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
