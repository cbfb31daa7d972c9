"""Trying scenarios on one implementation, and holding on to what went wrong."""

import functools
from dataclasses import dataclass, replace

from pytest_flowbudget._harness.implementation import Implementation
from pytest_flowbudget._harness.sandbox import Sandbox
from pytest_flowbudget._kinds.steps.account import RunTotals
from pytest_flowbudget._kinds.steps.driver import observe
from pytest_flowbudget._kinds.steps.guard_driver import as_a_guard_sees_it
from pytest_flowbudget._kinds.steps.judge import JudgedScenario, judge
from pytest_flowbudget._kinds.steps.scenario import Run, Scenario
from pytest_flowbudget._rules.finding import Finding, Symptom
from pytest_flowbudget._values.amounts import Amounts
from pytest_flowbudget._values.errors import Unsupported


@dataclass(frozen=True)
class Case:
    """One finding, and the runs up to the one that has it."""

    implementation: Implementation
    trial: JudgedScenario
    finding: Finding

    @property
    def statements(self) -> list[RunTotals]:
        return self.trial.statements[: self.finding.run + 1]

    @functools.cached_property
    def scenario(self) -> Scenario:
        """Without a kill that was never reached, which an experiment might reach."""
        seen = (statement.observation for statement in self.statements)
        return self.trial.scenario.with_runs(
            s.run if s.killed else replace(s.run, kill_at=None) for s in seen
        )

    @property
    def statement(self) -> RunTotals:
        return self.trial.statements[self.finding.run]

    @property
    def run(self) -> Run:
        return self.scenario.runs[-1]

    @property
    def totals(self) -> Amounts:
        span = self.statement.totals[self.finding.attempts]
        return span.most if self.finding.symptom is Symptom.STOPPED_EARLY else span.least

    @property
    def margins(self) -> dict[str, int]:
        """By how much each total was above its limit."""
        limits = self.statement.boundary.amounts
        return {dimension: self.totals.of(dimension) - limits[dimension] for dimension in limits}

    @property
    def is_costly(self) -> bool:
        return any(seen.crash and seen.crash.costly for seen in self.trial.observations)


class ScenarioRunner:
    def __init__(self, sandbox: Sandbox) -> None:
        self.implementation = sandbox.implementation
        self._sandbox = sandbox
        self._tried: dict[str, JudgedScenario | None] = {}

    def trial(self, scenario: Scenario) -> JudgedScenario:
        """Raises `Unsupported` if the scenario would be unfair to the implementation."""
        if self.implementation.is_guard:
            scenario = as_a_guard_sees_it(scenario)
        self.implementation.require(*scenario.features(self.implementation.prices))
        return judge(self.implementation, scenario, observe(self._sandbox, scenario))

    def experiment(self, scenario: Scenario) -> JudgedScenario | None:
        """As `trial`, but remembered, and `None` if it would be unfair."""
        key = repr(scenario)
        if key not in self._tried:
            try:
                self._tried[key] = self.trial(scenario)
            except Unsupported:
                self._tried[key] = None
        return self._tried[key]

    def cases(self, trial: JudgedScenario) -> list[Case]:
        return [Case(self.implementation, trial, f) for f in trial.findings if not f.is_secondary]

    def case_like(self, trial: JudgedScenario, finding: Finding) -> Case | None:
        alike = sorted(
            filter(finding.is_like, trial.findings), key=lambda found: found.is_secondary
        )
        return Case(self.implementation, trial, alike[0]) if alike else None
