"""What a guard check is handed."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

from pytest_flowbudget._kinds.guard.driver import GuardUsage, created_guard, usage_of
from pytest_flowbudget._kinds.steps.context import StepContext
from pytest_flowbudget._kinds.steps.driver import EngineProcess, perform_runs
from pytest_flowbudget._kinds.steps.judge import JudgedScenario
from pytest_flowbudget._kinds.steps.record import RunRecord
from pytest_flowbudget._kinds.steps.scenario import FlowRun, Scenario, Step
from pytest_flowbudget._kinds.steps.world import WorldState
from pytest_flowbudget._values.amounts import RunLimit
from pytest_flowbudget._values.errors import Crash, Unsupported

# A guard's run costs far less than an engine's, so it is given this many times the examples.
_DEEPER = 5


class GuardContext(StepContext):
    def recording(self, dimension: str) -> RunLimit:
        """A guard owes only what it limits."""
        return self.ample(dimension)

    def draw(self, strategy: str, fraction: float) -> list[Any]:
        return super().draw(strategy, fraction * _DEEPER)

    def require_totals(self, result: JudgedScenario, dimension: str) -> None:
        """End the check as not tested, if its `spent()` leaves this dimension out."""
        reported = (totals for record in result.records for totals in record.reported_totals)
        if not any(dimension in totals for totals in reported):
            raise Unsupported(f"the guard's spent() gives no {dimension}", optional=True)

    def usage(self, step: Step) -> GuardUsage:
        return usage_of(self.subject, step.attempts[0], step.model or self.models[0])

    def charge_each(
        self, limit: object, usages: Sequence[GuardUsage], *, may_reject: GuardUsage | None = None
    ) -> list[dict[str, float]]:
        """For what no scenario can hold: the guard's totals after each usage that it let through.

        Any exception stops the charges, as a refusal does, but for the one that it may reject.
        """
        totals: list[dict[str, float]] = []

        def drive(process: EngineProcess, _: RunRecord) -> None:
            with created_guard(process, limit) as guard:
                for usage in usages:
                    if not guard.allows(usage.model):
                        return
                    totals.append({})
                    goes_on = False
                    with _unless_halted():
                        goes_on = guard.charge(usage)
                    totals[-1] = guard.spent()
                    if not goes_on and usage is not may_reject:
                        return

        scenario = Scenario((FlowRun(()),))
        (record,) = perform_runs(
            WorldState(self._supervisor, self.subject, scenario), drive, scenario
        )
        if record.crash and record.crash.halted:
            raise record.crash
        return totals


@contextlib.contextmanager
def _unless_halted() -> Iterator[None]:
    try:
        yield
    except Crash as crash:
        if crash.halted:
            raise
