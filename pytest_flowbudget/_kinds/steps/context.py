"""What a flow or guard check is handed: words to build a scenario in, and `play`."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from pytest_flowbudget._harness.context import GiveUp, Replay, Settings
from pytest_flowbudget._harness.supervisor import Supervisor
from pytest_flowbudget._kinds.steps.builder import ScenarioBuilder
from pytest_flowbudget._kinds.steps.case import Case
from pytest_flowbudget._kinds.steps.diagnosis import Diagnosis, diagnose, diagnose_hang
from pytest_flowbudget._kinds.steps.failure_text import chart, failure_text
from pytest_flowbudget._kinds.steps.judge import JudgedScenario
from pytest_flowbudget._kinds.steps.player import ScenarioPlayer
from pytest_flowbudget._kinds.steps.scenario import FlowRun, Scenario
from pytest_flowbudget._kinds.steps.scenario_json import to_json
from pytest_flowbudget._kinds.steps.shrinking import smallest
from pytest_flowbudget._values.errors import NoVerdict
from pytest_flowbudget._values.failure import Failure

_MOST_CASES = 4


class StepContext(ScenarioBuilder):
    def __init__(self, supervisor: Supervisor, settings: Settings, player: ScenarioPlayer) -> None:
        super().__init__(supervisor, settings, player.subject)
        self._player = player

    def play(
        self,
        *runs: FlowRun,
        attempts: int | Sequence[int] | None = None,
        ends: str | None = None,
        **options: Any,
    ) -> JudgedScenario:
        """Judge the runs. `attempts` (by run) and `ends` (the last) say what the rules expect."""
        result = self.examine(Scenario(runs, **options))
        # A check that sets the clock expects the contract's day, and not a declared one.
        has_other_days = self.subject.design.day_window != "local" and any(r.at_ms for r in runs)
        if not result.findings and not has_other_days:
            self.confirm(result, [attempts] if isinstance(attempts, int) else attempts, ends)
        return result

    def examine(self, scenario: Scenario) -> JudgedScenario:
        result = self._player.play(scenario)
        self.observed()
        if result.hung_or_exited:
            self._end_at_a_hang(Case(self.subject, result, result.findings[-1]))
        for case in self._player.cases(result)[:_MOST_CASES]:
            self._report(case)
        return result

    def _report(self, case: Case) -> None:
        symptom = (case.finding.requirement,)
        if not self.repeats(symptom, lambda: self._player.shows_again(case)):
            if not self._has_found(*symptom):
                self.failures.append(replace(_failure(Diagnosis(symptom, case)), repeats=False))
            return
        found = diagnose(self._player, case)
        if not self._has_found(*found.requirements):
            shown = smallest(self._player, found) if self.settings.shrink else found
            self.failures.append(_failure(shown))

    def _end_at_a_hang(self, case: Case) -> None:
        if found := diagnose_hang(self._player, case):
            self.failures.append(_failure(found))
            raise GiveUp
        raise NoVerdict(failure_text(case), to_json(case.scenario))

    def replay(self, scenario: Scenario) -> Replay:
        records = self.examine(scenario).records
        refusals = (refusal for record in records for refusal in record.refusals)
        return Replay(
            [entry for record in records for entry in record.journal],
            [f"refused at preflight: {json.dumps(refusal, default=str)}" for refusal in refusals],
        )

    def draw(self, strategy: str, fraction: float) -> list[Any]:
        """Examples from the strategy of this name, sized for the implementation."""
        from pytest_flowbudget._kinds.steps import strategies  # Hypothesis is slow to import.

        profile = strategies.StepProfile.of(self.subject)
        return self._draw(getattr(strategies, strategy), profile, fraction)

    def require_totals(self, result: JudgedScenario, dimension: str) -> None:
        """A flow's journal owes every total. A guard's need not, so its context overrides this."""

    @staticmethod
    def confirm(
        result: JudgedScenario, attempts: Sequence[int] | None, ends: str | None = None
    ) -> None:
        """A check and the rules that disagree are a bug in the kit, not in the implementation."""
        records = result.records
        made = [len(record.performed) for record in records]
        if all(record.can_be_asked for record in records):
            assert attempts is None or made == list(attempts), f"the rules accepted {made} attempts"
        ending = records[-1].ending
        refusal = [*records[-1].refusals, ending.refusal][0]
        endings = (ending.reason, refusal.get("kind") if isinstance(refusal, Mapping) else None)
        assert ends is None or ends in endings, f"the rules accepted {endings}"


def _failure(found: Diagnosis) -> Failure:
    text = f"{failure_text(found.case)}\n{found.evidence}".rstrip()
    return Failure(found.requirements, text, to_json(found.case.scenario), chart(found.case))
