"""Keeping an implementation away from the process that has to report on it."""

import atexit
from collections.abc import Callable
from pathlib import Path
from typing import Generic, TypeVar

from pytest_flowbudget._harness.sandbox import History, Sandbox
from pytest_flowbudget._harness.worker import Worker, can_fork
from pytest_flowbudget._values.errors import Crash, Timeout

_Job = TypeVar("_Job")
_Outcome = TypeVar("_Outcome")


class Isolated(Generic[_Job, _Outcome]):
    """Does each job in a worker where that is safe, and else here. A child needs no worker."""

    def __init__(self, sandbox: Sandbox, do: Callable[[_Job], _Outcome], *, fork: bool) -> None:
        self._sandbox = sandbox
        self._do = do
        self._may_fork = fork and sandbox.implementation.may_be_forked
        self._worker: Worker[tuple[_Job, History, Path], tuple[_Outcome, History]] | None = None

    def __call__(self, job: _Job) -> _Outcome:
        """Raises `Crash` if the worker did not survive it."""
        sandbox = self._sandbox
        if not self._worker and self._may_fork and can_fork():
            self._worker = Worker(self._serve)
        try:
            if not self._worker:
                return self._do(job)
            outcome, sandbox.history = self._worker.ask((job, sandbox.history, sandbox.scratch()))
            return outcome
        except Crash as crash:
            if self._worker and isinstance(crash.error, Timeout):
                sandbox.history.timeouts += 1
                sandbox.history.hangs_for_good = True
            self.stop()
            raise
        finally:
            sandbox.sweep()

    def stop(self) -> None:
        """End the worker, with its threads and processes. The next job gets a new one."""
        worker, self._worker = self._worker, None
        if worker:
            worker.stop()
        self._close_kinds()

    def _close_kinds(self) -> None:
        for kind in self._sandbox.implementation.kinds.values():
            kind.close(self._sandbox.implementation)

    def _serve(self, request: tuple[_Job, History, Path]) -> tuple[_Outcome, History]:
        job, self._sandbox.history, folder = request
        atexit.unregister(self._close_kinds)
        atexit.register(self._close_kinds)  # A worker runs its exit handlers when it is stopped.
        self._sandbox.move_to(folder)
        return self._do(job), self._sandbox.history
