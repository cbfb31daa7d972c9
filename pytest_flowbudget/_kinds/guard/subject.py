"""What can be put to a guard."""

from dataclasses import replace

from pytest_flowbudget._kinds.steps.scenario import FlowRun, Scenario
from pytest_flowbudget._kinds.steps.subject import Subject
from pytest_flowbudget._values.errors import Unsupported


class GuardSubject(Subject):
    step_types = ("llm", "agent")
    reads_headers = times_its_own_steps = False

    def fit(self, scenario: Scenario) -> Scenario:
        if any(run.is_parallel or run.is_resumed for run in scenario.runs):
            raise Unsupported("a guard's steps run one after another, and are never resumed")
        runs = [self._fitted(scenario, run) for run in scenario.runs]
        if not all(run.limit and run.steps and not run.flaw for run in runs):
            raise Unsupported("a guard needs a valid limit and a model step in every run")
        return super().fit(scenario.with_runs(runs))

    def _fitted(self, scenario: Scenario, run: FlowRun) -> FlowRun:
        run = replace(run, steps=tuple(step for step in run.steps if scenario.model_of(run, step)))
        excess = (run.limit and run.limit.microdollars or 0) % self.design.dollar_step
        return (
            run.with_limit(run.limit.moved({"dollars": -excess})) if run.limit and excess else run
        )
