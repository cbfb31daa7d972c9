"""What can be put to a flow engine."""

from pytest_flowbudget._kinds.steps.scenario import STEP_TYPES, Scenario, StepAttempt
from pytest_flowbudget._kinds.steps.subject import Subject, with_any_dollars
from pytest_flowbudget._values.amounts import CostRange
from pytest_flowbudget._values.errors import Unsupported
from pytest_flowbudget._values.headers import NO_HEADER


class FlowSubject(Subject):
    step_types = STEP_TYPES
    reads_headers = times_its_own_steps = True

    def fit(self, scenario: Scenario) -> Scenario:
        if any(run.resume_at for run in scenario.runs):
            self.implementation.optional_member("resume_flow")
        scenario = super().fit(scenario)
        if any(run.limit and run.header is NO_HEADER for run in scenario.runs):
            raise Unsupported("no header can spell this limit")
        return scenario

    def cost(self, attempt: StepAttempt, model: str | None) -> CostRange:
        cost = super().cost(attempt, model)
        return cost if self.implementation.supports("pricing") else with_any_dollars(cost)
