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
    # It has taken its journal and returned, so a request can no longer be in its snapshot.
    is_closed: bool = False


class Background:
    def __init__(self) -> None:
        # The test that is running.
        self.test: Owner | None = None
        self._owners = weakref.WeakKeyDictionary[_Work, Owner]()
        self._job = threading.local()

    @property
    def owner(self) -> Owner | None:
        """Of the task, the job or the thread that is running here."""
        task = None
        with suppress(RuntimeError):  # No loop is running.
            task = asyncio.current_task()
        of_the_task = self._owners.get(task) if task else None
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

    @contextmanager
    def job_of(self, owner: Owner) -> Iterator[None]:
        self._job.owner = owner
        try:
            yield
        finally:
            self._job.owner = None


def _is_unfinished(work: _Work | None) -> bool:
    if isinstance(work, threading.Thread):
        return work.is_alive()
    if isinstance(work, asyncio.Task) and work.get_loop().is_closed():
        return False
    return work is not None and not work.done()
