"""Playing scenarios on one implementation, and finding the same fault again."""

import functools

from pytest_flowbudget._harness.supervisor import Supervisor
from pytest_flowbudget._kinds.steps.case import Case
from pytest_flowbudget._kinds.steps.driver import Drive, observe
from pytest_flowbudget._kinds.steps.judge import JudgedScenario, RunFindings, judge
from pytest_flowbudget._kinds.steps.scenario import Scenario
from pytest_flowbudget._kinds.steps.subject import Subject
from pytest_flowbudget._rules.finding import Finding
from pytest_flowbudget._values.errors import Unsupported


class ScenarioPlayer:
    def __init__(
        self, supervisor: Supervisor, subject: Subject, drive: Drive, findings_of: RunFindings
    ) -> None:
        self.subject = subject
        self._supervisor, self._drive, self._findings_of = supervisor, drive, findings_of
        self._tried: dict[str, JudgedScenario | None] = {}
        self._has_hung = False

    def play(self, scenario: Scenario) -> JudgedScenario:
        """Raises `Unsupported` if the scenario would be unfair to the implementation."""
        scenario = self.subject.fit(scenario)
        records = observe(self._supervisor, self.subject, self._drive, scenario)
        return judge(self.subject, self._findings_of, scenario, records)

    def experiment(self, scenario: Scenario) -> JudgedScenario | None:
        """As `play`, but remembered. `None` if it would be unfair, or once one has hung."""
        key = repr(scenario)
        if key not in self._tried and not self._has_hung:
            try:
                result = self._supervisor.again_if_paused(lambda: self.play(scenario))
            except Unsupported:
                return None
            self._has_hung = result.hung_or_exited
            self._tried[key] = None if result.hung_or_exited else result
        return self._tried.get(key)

    def shows_again(self, case: Case) -> bool:
        play, finding = functools.partial(self.play, case.result.scenario), case.finding
        again = play() if case.result.hung_or_exited else self._supervisor.again_if_paused(play)
        return any(finding.is_like(other) and other.run == finding.run for other in again.findings)

    def cases(self, result: JudgedScenario) -> list[Case]:
        return [Case(self.subject, result, f) for f in result.findings if not f.is_secondary]

    def case_like(self, result: JudgedScenario, finding: Finding) -> Case | None:
        alike = sorted(filter(finding.is_like, result.findings), key=lambda f: f.is_secondary)
        return Case(self.subject, result, alike[0]) if alike else None
