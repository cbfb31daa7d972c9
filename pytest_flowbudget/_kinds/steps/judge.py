"""Putting what the kit saw through the rules. They share no logic with the reference engine."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from pytest_flowbudget._kinds.steps.record import RunRecord
from pytest_flowbudget._kinds.steps.scenario import Scenario
from pytest_flowbudget._kinds.steps.subject import Subject
from pytest_flowbudget._rules.days import Days
from pytest_flowbudget._rules.events import (
    AttemptStarted,
    RunBegan,
    RunKilled,
    RunResumed,
    UsageReported,
)
from pytest_flowbudget._rules.finding import ADVISORIES, Finding, Symptom
from pytest_flowbudget._rules.gate import Gate
from pytest_flowbudget._rules.preflight import Preflight
from pytest_flowbudget._rules.turns import Turns
from pytest_flowbudget._values.amounts import CostRange
from pytest_flowbudget._values.errors import Crash
from pytest_flowbudget._values.headers import LEFT_OPEN


class JudgedRun:
    """One run, with each event that the kit saw put through the rules.

    `totals[n]` is what counts toward the limit after `n` attempts. `costs` has each attempt's own.
    """

    def __init__(self, subject: Subject, scenario: Scenario, record: RunRecord, days: Days) -> None:
        began, *events = record.seen
        assert isinstance(began, RunBegan)
        run, self.record, self.began = record.run, record, began
        self.boundary = subject.boundary(run.limit)
        self.limit = self.boundary.may_stop_above
        self.gate = Gate(began, days, self.boundary, sees_retries=subject.times_its_own_steps)
        self.turns = Turns(run.planned_steps())
        self.preflight = Preflight(
            run.header, scenario.models_used(run), scenario.models_named(run), subject.prices
        )
        self.is_left_open = run.flaw == LEFT_OPEN or scenario.lacks_a_model(run)
        self.costs: list[CostRange] = []
        self.totals = [self.gate.window.cost_range()]
        self._at_starts: list[Finding] = []
        was_killed, first_day = False, self.gate.window.day
        for event in events:
            self.preflight.note_seen(event)
            if isinstance(event, AttemptStarted):
                found = [self.gate.started(event), self.turns.started(event)]
                # On branches, the gate's finding assumes that the step waited for its needs.
                self._at_starts += filter(None, reversed(found) if run.is_parallel else found)
            elif isinstance(event, UsageReported):
                self.gate.used(event)
                self.turns.used(event)
                self.costs.append(event.cost)
                self.totals.append(self.gate.window.cost_range())
            elif isinstance(event, RunKilled):
                self.gate.killed()
                self.turns.killed()
                self.totals[-1], was_killed = self.gate.window.cost_range(), True
            elif isinstance(event, RunResumed):
                self.gate.resumed(event)
                if not was_killed:
                    self.turns.parked()
                self.totals[-1], was_killed = self.gate.window.cost_range(), False
        self.is_on_one_day = not self.gate.window.is_by_day or self.gate.window.day is first_day
        for event in record.claimed:
            self.preflight.note_claimed(event)
        # Later runs add to the same days, so whatever reads them is asked now.
        self._at_the_end = self.gate.ended(
            record.ending, self.turns.outlook(self._failure_may_end())
        )
        racers = [done.step.id for done in record.performed if run.is_parallel]
        is_refused = record.ending.reason == "budget_exceeded" and not self._at_the_end
        self.refusal_findings = (
            list(self.gate.refusal_findings(record.ending.refusal, racers)) if is_refused else []
        )

    def must_stop(self, attempts: int) -> bool:
        return bool(self.boundary.must_stop_above.crossed_by(self.totals[attempts].least))

    def may_stop(self, attempts: int) -> bool:
        return bool(self.limit.crossed_by(self.totals[attempts].most))

    def _failure_may_end(self) -> bool:
        """If one branch crosses the limit and another fails, the run may end for either reason."""
        return self.record.run.is_parallel and self.may_stop(-1)

    @property
    def ended_rightly(self) -> bool:
        """It came to its end and broke no `must` of the gate, so its refusal can be judged too."""
        broke_a_must = any(finding.symptom not in ADVISORIES for finding in self._at_starts)
        return not broke_a_must and not self._at_the_end and not self.record.killed

    def gate_findings(self) -> list[Finding]:
        """Up to the first broken `must`: whatever follows that may be only its effect."""
        findings = []
        for finding in self._at_starts:
            findings.append(self._skipped(finding))
            if finding.symptom not in ADVISORIES:
                # A gate that lets everything through also lets a first step or a retry through.
                overran = finding.symptom is Symptom.OVERRAN
                return [*secondary_if(overran, findings[:-1]), findings[-1]]
        if self._at_the_end and not self.record.killed:
            return [*findings, self._at_the_end]
        return findings

    def _skipped(self, finding: Finding) -> Finding:
        """A step that was due and never ran was skipped, not put off."""
        if finding.symptom is not Symptom.OUT_OF_TURN or finding.requirement != "journal.order":
            return finding
        ran = (done.step.id for done in self.record.performed)
        is_skipped = finding.due and finding.due not in ran
        return replace(finding, requirement="gate.under") if is_skipped else finding

    def crash_finding(self, crash: Crash) -> Finding:
        run, attempts = self.record.run, len(self.record.performed)
        if due := run.flaw or self.preflight.due:
            return Finding(due, Symptom.PLAIN, crash.message, attempts)
        if not run.limit:
            requirement = "spend.ungated"
        elif self.must_stop(attempts):
            requirement = self.gate.requirement_to_stop()
        else:
            requirement = "gate.under"
        return Finding(requirement, Symptom.CRASHED, crash.message, attempts)


# What one kind finds in a run, given the runs before it.
RunFindings = Callable[[Subject, JudgedRun, list[JudgedRun]], Iterator[Finding]]


@dataclass(frozen=True)
class JudgedScenario:
    scenario: Scenario
    runs: list[JudgedRun]
    findings: list[Finding]

    @property
    def records(self) -> list[RunRecord]:
        return [judged.record for judged in self.runs]

    @property
    def hung_or_exited(self) -> bool:
        """It hung or exited, so it would cost much to play again."""
        return any(record.crash and record.crash.hung_or_exited for record in self.records)


def judge(
    subject: Subject, findings_of: RunFindings, scenario: Scenario, records: list[RunRecord]
) -> JudgedScenario:
    days, runs, findings = subject.days(scenario.zone), list[JudgedRun](), list[Finding]()
    totals_are_off = False
    for index, record in enumerate(records):
        judged = JudgedRun(subject, scenario, record, days)
        found = [] if judged.is_left_open else list(findings_of(subject, judged, runs))
        findings += [replace(finding, run=index) for finding in secondary_if(totals_are_off, found)]
        totals_are_off |= any(map(_upsets_later_runs, found))
        runs.append(judged)
    return JudgedScenario(scenario, runs, findings)


def secondary_if(is_explained: object, findings: list[Finding]) -> list[Finding]:
    """A secondary finding is not reported, since another one explains it."""
    if not is_explained:
        return findings
    return [
        each if each.by_its_own_count else replace(each, is_secondary=True) for each in findings
    ]


def _upsets_later_runs(finding: Finding) -> bool:
    is_miscounted = finding.symptom in (Symptom.WRONG_ENTRY, Symptom.WRONG_TOTAL)
    return is_miscounted or finding.requirement == "preflight.missing_price"
