"""The tally's model as a hypothesis state machine, for users to run and extend."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule

from pytest_flowbudget._harness.calls import Caller
from pytest_flowbudget._harness.implementation import Implementation
from pytest_flowbudget._harness.supervisor import Supervisor
from pytest_flowbudget._kinds.tally import strategies
from pytest_flowbudget._kinds.tally.diagnosis import failure
from pytest_flowbudget._kinds.tally.scenario import Operation, TallyScenario
from pytest_flowbudget._kinds.tally.session import Mismatch, TallySession
from pytest_flowbudget._kinds.tally.shrinking import TallyCase, crashed, smallest_case
from pytest_flowbudget._kinds.tally.subject import TallyDriver
from pytest_flowbudget._values.errors import Crash


class TallyMachine(RuleBasedStateMachine):
    """Added rules may read `self.budget`, and charge it through `self.apply(operation)`."""

    _implementation: Implementation

    def __init__(self) -> None:
        super().__init__()
        self._driver = TallyDriver(self._implementation, Caller(self._implementation))

    @property
    def budget(self) -> Any:
        return self._session.budget

    @initialize(ceiling=st.sampled_from(strategies.CEILINGS), with_parent=st.booleans())
    def create(self, ceiling: float, with_parent: bool) -> None:
        parent = "live" if with_parent and self._implementation.supports("parent") else None
        self._scenario = TallyScenario(ceiling, (), parent)
        with self._explaining():
            self._session = TallySession(self._driver, self._scenario)

    @rule(data=st.data())
    def operate(self, data: st.DataObject) -> None:
        self.apply(data.draw(strategies.operations(self._scenario.max, self._unsupported)))

    def apply(self, operation: Operation) -> None:
        """Do the operation to the tally and to the model, if the tally supports it, and compare."""
        if strategies.is_fair(operation, self._unsupported):
            done = (*self._scenario.operations, operation)
            self._scenario = replace(self._scenario, operations=done)
            with self._explaining():
                self._session.apply(operation)

    def teardown(self) -> None:
        self._driver.exits.close()
        self._driver.call.close()

    @property
    def _unsupported(self) -> frozenset[str]:
        return self._implementation.unsupported | (set() if self._scenario.parent else {"parent"})

    @contextlib.contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
            return
        except Mismatch as mismatch:
            case = TallyCase(self._scenario, mismatch)
        except Crash as crash:
            case = crashed(self._scenario, crash)
        supervisor = Supervisor(self._implementation)
        case = smallest_case(supervisor, case)
        supervisor.sweep()
        raise AssertionError(failure(case).text)
