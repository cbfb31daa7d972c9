"""A scenario's process, as a fork of one that has imported the adapter."""

from collections.abc import Callable
from typing import Any

from pytest_flowbudget._harness.implementation import Implementation
from pytest_flowbudget._harness.worker import Worker
from pytest_flowbudget._kinds.calls.inside.orders import Gone, Order
from pytest_flowbudget._kinds.calls.inside.session import Session
from pytest_flowbudget._values.errors import Crash, Timeout


class Forked:
    """The first order after `end` makes a new process."""

    def __init__(self, implementation: Implementation) -> None:
        self._worker = Worker(Session(implementation).serve)

    def ask(self, order: Order, is_overdue: Callable[[], object]) -> Any:
        try:
            return self._worker.ask(order, is_overdue)
        except Crash as crash:
            return Gone(crash.story, was_overdue=isinstance(crash.error, Timeout))

    def end(self) -> None:
        self._worker.stop()
