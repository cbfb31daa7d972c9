"""What a flow or guard check is handed: its vocabulary, and `play`."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from pytest_flowbudget._harness.context import GiveUp, Replay, Settings
from pytest_flowbudget._harness.sandbox import Sandbox
from pytest_flowbudget._kinds.steps.blame import blame
from pytest_flowbudget._kinds.steps.builder import ScenarioBuilder
from pytest_flowbudget._kinds.steps.judge import JudgedScenario
from pytest_flowbudget._kinds.steps.runner import ScenarioRunner
from pytest_flowbudget._kinds.steps.scenario import Run, Scenario
from pytest_flowbudget._kinds.steps.scenario_json import to_json
from pytest_flowbudget._kinds.steps.shrinking import smallest_case
from pytest_flowbudget._kinds.steps.story import chart, story
from pytest_flowbudget._values.errors import Unsupported
from pytest_flowbudget._values.failure import Failure
from pytest_flowbudget._values.headers import NO_HEADER

_MOST_CASES = 4


class StepContext(ScenarioBuilder):
    def __init__(self, sandbox: Sandbox, settings: Settings) -> None:
        super().__init__(sandbox, settings)
        self._lab = ScenarioRunner(sandbox)

    def play(
        self,
        *runs: Run,
        attempts: int | Sequence[int] | None = None,
        ends: str | None = None,
        **options: Any,
    ) -> JudgedScenario:
        """Judge the runs. `attempts` (by run) and `ends` (the last) say what the judge expects."""
        trial = self.examine(Scenario(runs, **options))
        if not trial.findings:
            self._confirm(trial, [attempts] if isinstance(attempts, int) else attempts, ends)
        return trial

    def examine(self, scenario: Scenario) -> JudgedScenario:
        if not self.is_guard and any(r.limit and r.header is NO_HEADER for r in scenario.runs):
            raise Unsupported("no header can spell this limit")
        trial = self._lab.trial(scenario)
        self.observed()
        for case in self._lab.cases(trial)[:_MOST_CASES]:
            found = blame(self._lab, case)
            if not self._has_found(*found.requirements):
                shown = smallest_case(self._lab, found) if self.settings.shrink else case
                self.failures.append(
                    Failure(found.requirements, story(shown), to_json(shown.scenario), chart(shown))
                )
        if any(seen.crash and seen.crash.costly for seen in trial.observations):
            raise GiveUp
        return trial

    def replay(self, scenario: Scenario) -> Replay:
        observations = self.examine(scenario).observations
        refusals = (refusal for seen in observations for refusal in seen.refusals)
        return Replay(
            [entry for seen in observations for entry in seen.journal],
            [f"refused at preflight: {json.dumps(refusal, default=str)}" for refusal in refusals],
        )

    def draw(self, strategy: str, share: float = 1) -> list[Any]:
        """Examples from the strategy of this name, sized for the implementation."""
        from pytest_flowbudget._kinds.steps import strategies  # Hypothesis is slow to import.

        profile = strategies.Profile.of(self.implementation)
        return self._draw(getattr(strategies, strategy), profile, share)

    def require_totals(self, trial: JudgedScenario, dimension: str) -> None:
        """A guard's `spent()` may leave a dimension out, and then this check has shown nothing."""
        totals = [spent for observation in trial.observations for spent in observation.spent]
        if self.is_guard and not any(dimension in spent for spent in totals):
            raise Unsupported(f"the guard's spent() gives no {dimension}", optional=True)

    def require_being_asked(self, trial: JudgedScenario) -> None:
        """A guard with no `allows` can refuse a first step only from `create_guard`."""
        if not all(observation.can_be_asked for observation in trial.observations[1:]):
            raise Unsupported("the guard has no allows, so nothing asks it first", optional=True)

    @staticmethod
    def _confirm(trial: JudgedScenario, attempts: Sequence[int] | None, ends: str | None) -> None:
        """A check and the judge that disagree are a bug in the kit, not in the implementation."""
        seen = trial.observations
        made = [len(observation.performed) for observation in seen]
        if all(observation.can_be_asked for observation in seen):
            assert attempts is None or made == list(attempts), f"the judge accepted {made} attempts"
        refusal = seen[-1].refusals[0] if seen[-1].refusals else seen[-1].refusal or {}
        endings = (seen[-1].reason, refusal.get("kind") if isinstance(refusal, Mapping) else None)
        assert ends is None or ends in endings, f"the judge accepted {endings}"
