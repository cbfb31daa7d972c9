"""An adapter that is imported once, and forked for each scenario where it can be."""

import gc
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from pytest_flowbudget._harness.host import Host, can_fork
from pytest_flowbudget._harness.implementation import Implementation
from pytest_flowbudget._kinds.calls.inside.instructions import (
    End,
    Instruction,
    ListSdks,
    Load,
    ProcessEnded,
    Raised,
)
from pytest_flowbudget._kinds.calls.inside.session import CallSession
from pytest_flowbudget._kinds.calls.inside.warm_up import imported_sdks, warm_up
from pytest_flowbudget._values.errors import AdapterError, Crash, InputError, Timeout

IsOverdue = Callable[[], object]
_LONGEST_ANSWER_S = 5


def answer_of(host: Host, instruction: object, is_overdue: IsOverdue) -> Any:
    try:
        return host.ask(instruction, is_overdue)
    except Crash as crash:
        return ProcessEnded(crash.message, was_overdue=isinstance(crash.error, Timeout))


def overdue_in(seconds: float) -> IsOverdue:
    deadline = time.monotonic() + seconds
    return lambda: time.monotonic() > deadline


class Forks:
    """The first instruction after `end` makes a new one."""

    def __init__(self, implementation: Implementation) -> None:
        self._implementation = implementation
        self._host: Host | None = None

    def ask(self, instruction: Instruction, is_overdue: IsOverdue) -> Any:
        if not self._host or not self._host.is_running:
            self._host = Host(CallSession(self._implementation).serve, forks=True, relays=False)
        return answer_of(self._host, instruction, is_overdue)

    def imported_sdks(self) -> list[str]:
        is_running = self._host and self._host.is_running
        answer = is_running and self.ask(ListSdks(), overdue_in(_LONGEST_ANSWER_S))
        return answer if isinstance(answer, list) else []

    def end(self, *, as_in_a_crash: bool = False) -> None:
        if self._host:
            self._host.stop(politely=not as_in_a_crash)


class LoadedAdapter:
    """What a fresh interpreter serves: no client that the user's own tests made is in it."""

    def __call__(self, instruction: Load | End | Instruction) -> Any:
        if isinstance(instruction, Load):
            return self._load(instruction)
        if isinstance(instruction, End):
            wanted = set(self._forks.imported_sdks()).difference(imported_sdks())
            self._forks.end(as_in_a_crash=instruction.as_in_a_crash)
            return warm_up(wanted)  # An adapter may import its SDK only once it is called.
        if self._session:
            return self._session.serve(instruction)
        return self._forks.ask(instruction, self._overdue_flag.exists)

    def _load(self, instruction: Load) -> Raised | bool:
        gc.disable()  # Imports make many objects and little garbage.
        warm_up(instruction.sdks if can_fork() else ())
        gc.freeze()
        gc.enable()
        try:
            implementation = instruction.load()
        except AdapterError as error:
            return Raised(error.problem, is_mistake=True)
        except InputError as error:
            return Raised(str(error), is_mistake=True)
        forks = can_fork() and not _holds_live_state(instruction.workspace.root)
        self._overdue_flag = instruction.workspace.overdue_flag
        self._forks = Forks(implementation)
        self._session = None if forks else CallSession(implementation)
        return forks


def _holds_live_state(root: Path) -> bool:
    """A process or an open file of its own would carry one scenario's spend into the next."""
    ourselves = psutil.Process()
    with suppress(psutil.Error):
        files = (Path(file.path) for file in ourselves.open_files())
        return bool(ourselves.children()) or any(f.is_relative_to(root.resolve()) for f in files)
    return True
