"""One finding, and the runs up to the one that has it."""

import functools
import itertools
from collections.abc import Hashable
from dataclasses import dataclass, replace

from pytest_flowbudget._kinds.steps.judge import JudgedRun, JudgedScenario
from pytest_flowbudget._kinds.steps.record import RunRecord
from pytest_flowbudget._kinds.steps.scenario import FlowRun, Scenario
from pytest_flowbudget._kinds.steps.subject import Subject
from pytest_flowbudget._rules.days import DAY_MS
from pytest_flowbudget._rules.finding import Finding, Symptom
from pytest_flowbudget._values.amounts import Amounts
from pytest_flowbudget._values.calendar import local_date


@dataclass(frozen=True)
class Case:
    subject: Subject
    result: JudgedScenario
    finding: Finding

    @property
    def judged_runs(self) -> list[JudgedRun]:
        return self.result.runs[: self.finding.run + 1]

    @property
    def judged(self) -> JudgedRun:
        return self.result.runs[self.finding.run]

    @property
    def records(self) -> list[RunRecord]:
        return [judged.record for judged in self.judged_runs]

    @property
    def record(self) -> RunRecord:
        return self.judged.record

    @functools.cached_property
    def scenario(self) -> Scenario:
        """Without a kill that was never reached, which an experiment might reach."""
        return self.result.scenario.with_runs(
            record.run if record.killed else replace(record.run, kill_at=None)
            for record in self.records
        )

    @property
    def run(self) -> FlowRun:
        return self.scenario.runs[-1]

    @property
    def is_by_day(self) -> bool:
        return self.run.limit is not None and self.run.limit.window == "day"

    @property
    def stopped_early(self) -> bool:
        return self.finding.symptom is Symptom.STOPPED_EARLY

    @property
    def follows_a_free_step(self) -> bool:
        last = self.record.performed[: self.finding.attempts][-1:]
        return any(not done.attempt.tokens_input + done.attempt.tokens_output for done in last)

    @property
    def totals(self) -> Amounts:
        span = self.judged.totals[self.finding.attempts]
        return span.most if self.stopped_early else span.least

    @property
    def margins(self) -> dict[str, int]:
        """By how much each total was above its limit."""
        limits = self.judged.limit.amounts
        return {dimension: self.totals.of(dimension) - limits[dimension] for dimension in limits}

    @property
    def boundary_dimensions(self) -> list[str]:
        """Those in which one unit made the difference between going on and stopping."""
        if self.stopped_early:
            return [dimension for dimension, margin in self.margins.items() if margin == 0]
        crossed = [dimension for dimension, margin in self.margins.items() if margin > 0]
        by_one_unit = all(self.margins[each] == self.subject.design.unit(each) for each in crossed)
        return crossed if by_one_unit else []

    def day_of(self, at_ms: int) -> Hashable:
        """By the implementation's own meaning of a day."""
        window = self.subject.design.day_window
        if window != "24h":
            return local_date(at_ms, "UTC" if window == "utc" else self.scenario.zone)
        ends = [done.end_ms for record in self.records for done in record.performed]
        times = [*(end_ms for end_ms in ends if end_ms < at_ms), at_ms]
        return sum(later - earlier > DAY_MS for earlier, later in itertools.pairwise(times))
