"""A scenario's process, as a fork of one that has imported the adapter."""

import time
from collections.abc import Callable
from typing import Any

from pytest_flowbudget._harness.implementation import Implementation
from pytest_flowbudget._harness.worker import Worker
from pytest_flowbudget._kinds.calls.inside.instructions import Instruction, ListSdks, ProcessEnded
from pytest_flowbudget._kinds.calls.inside.session import Session
from pytest_flowbudget._values.errors import Crash, Timeout

_LONGEST_WAIT_S = 5


class Forked:
    """The first instruction after `end` makes a new process."""

    def __init__(self, implementation: Implementation) -> None:
        self._worker = Worker(Session(implementation).serve)
        self._is_running = False

    def ask(self, instruction: Instruction, is_overdue: Callable[[], object]) -> Any:
        try:
            self._is_running = True
            return self._worker.ask(instruction, is_overdue)
        except Crash as crash:
            self._is_running = False
            return ProcessEnded(crash.story, was_overdue=isinstance(crash.error, Timeout))

    def imported_sdks(self) -> list[str]:
        deadline = time.monotonic() + _LONGEST_WAIT_S
        answer = self._is_running and self.ask(ListSdks(), lambda: time.monotonic() > deadline)
        return answer if isinstance(answer, list) else []

    def end(self) -> None:
        self._is_running = False
        self._worker.stop()
