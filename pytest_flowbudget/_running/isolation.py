"""Keeping an implementation away from the process that has to report on it."""

import contextlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from pytest_flowbudget._harness.host import Host, Terminal, can_fork
from pytest_flowbudget._harness.implementation import Implementation
from pytest_flowbudget._harness.kind import Kind
from pytest_flowbudget._harness.supervisor import History, Supervisor
from pytest_flowbudget._values.errors import Crash, InputError, Timeout

_Outcome = TypeVar("_Outcome")
_Job = Callable[[Supervisor], _Outcome]


class Isolated:
    """Does each job in a host. A job has to pickle, and so has what it returns.

    An implementation that is a child process needs none. One that can neither be forked nor be
    loaded a second time, as when it holds a port, gets none.
    """

    def __init__(self, supervisor: Supervisor, terminal: Terminal | None) -> None:
        """With no terminal there is no host."""
        self._supervisor = supervisor
        self._terminal = terminal or contextlib.nullcontext
        self._host: Host | None = None
        is_wanted = terminal is not None and os.environ.get("FLOWBUDGET_HOST") != "none"
        self._may_have_a_host = is_wanted and not supervisor.implementation.child

    def __call__(self, job: _Job[_Outcome], kind: Kind) -> _Outcome:
        """Raises `Crash` if the host did not survive it."""
        supervisor = self._supervisor
        try:
            if kind.needs_a_host and self._may_have_a_host and not self._host:
                self._start()
            if not kind.needs_a_host or not self._host:
                return job(supervisor)
            outcome: _Outcome
            outcome, supervisor.history = self._host.ask(
                (job, supervisor.history, supervisor.scratch())
            )
            return outcome
        except Crash as crash:
            if self._host and isinstance(crash.error, Timeout):
                supervisor.history.timeouts += 1
                supervisor.history.hangs_for_good = True
            self.stop()
            raise
        finally:
            if self._host and not self._host.is_running:  # Say, pytest-timeout has ended the wait.
                self.stop()
            supervisor.sweep()

    def fork_now_or_never(self) -> None:
        """Before the user's first test, whose fixtures would live on in a later fork."""
        implementation = self._supervisor.implementation
        is_wanted = any(kind.needs_a_host for kind in implementation.kinds.values())
        if is_wanted and self._may_have_a_host and not self._host and self._can_fork():
            self._start()
        implementation.may_be_forked = False

    def stop(self) -> None:
        """End the host, with its threads and processes. The next job gets a new one."""
        host, self._host = self._host, None
        if host:
            host.stop()
        self._supervisor.implementation.close()

    def _can_fork(self) -> bool:
        return self._supervisor.implementation.may_be_forked and can_fork()

    def _start(self) -> None:
        implementation, forks = self._supervisor.implementation, self._can_fork()
        load = (lambda: implementation) if forks else implementation.reload
        if load:
            jobs = _Jobs(load, implementation.name, self._supervisor.watchdog.timeout_s)
            self._host = Host(jobs, forks=forks, terminal=self._terminal)
        if not self._host or not self._host.ask(None):
            self._may_have_a_host = False
            self.stop()


class _Jobs:
    """The host's side. Its first request is `None`, and asks whether the implementation loads."""

    def __init__(self, load: Callable[[], Implementation], name: str, timeout_s: float) -> None:
        self._load, self._name, self._timeout_s = load, name, timeout_s

    def __call__(self, request: tuple[_Job[Any], History, Path] | None) -> Any:
        if request is None:
            return self._loads()
        job, self._supervisor.history, folder = request
        self._supervisor.move_to(folder)
        return job(self._supervisor), self._supervisor.history

    def _loads(self) -> bool:
        try:
            implementation = self._load()
        except InputError:
            return False
        implementation.name = self._name
        self._supervisor = Supervisor(implementation, self._timeout_s)
        return True
