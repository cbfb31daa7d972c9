"""Did the run stop where it had to, and nowhere else?

The checks give a gate what the kit saw. The audit gives it what a journal claims.
"""

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import NamedTuple

from pytest_flowbudget._rules.boundary import Boundary
from pytest_flowbudget._rules.days import NOTHING, Days, DaySpend
from pytest_flowbudget._rules.events import (
    AttemptStarted,
    RunBegan,
    RunEnded,
    RunResumed,
    SpendBooked,
    UsageReported,
)
from pytest_flowbudget._rules.finding import Finding, Symptom
from pytest_flowbudget._rules.refusal import refusal_findings
from pytest_flowbudget._rules.window import UNKNOWN, Window
from pytest_flowbudget._values.amounts import Amounts, CostRange, show, total_of


class Outlook(NamedTuple):
    """How a run would end if it had no limit: a step that is still due, or else these reasons."""

    due: str = ""
    endings: Collection[str] = ()


class Gate:
    def __init__(
        self, began: RunBegan, days: Days, boundary: Boundary, *, sees_retries: bool = True
    ) -> None:
        self.window = Window(began, days)
        self.boundary = boundary
        self.attempts = 0
        self.has_overrun = False
        self._sees_retries = sees_retries
        self._used_a_model = False
        self._unfinished: set[object] = set()
        # Seen, by step, but not yet known to be booked: no step that needs it has started.
        self._unbooked: dict[str, list[tuple[Amounts, DaySpend | None]]] = {}
        # While the run may stop: the totals when that began, and the steps that have ended since.
        self.crossing: tuple[CostRange, set[str | None]] | None = None
        self._note_crossing(None)
        self._began_over = self.window.is_by_day and bool(self.crossing) and self.must_stop()

    def must_stop(self) -> bool:
        return bool(self.boundary.must_stop_above.crossed_by(self.window.cost_range().least))

    def may_stop(self) -> bool:
        return bool(self.boundary.may_stop_above.crossed_by(self.window.cost_range().most))

    def started(self, event: AttemptStarted) -> Finding | None:
        step, window = event.step, self.window
        is_retry = step in self._unfinished
        window.start(step, event.at_ms)
        self._unfinished.add(step)
        self._used_a_model |= event.uses_a_model
        for needed in event.needs:
            self._unbooked.pop(needed, None)
        if self.has_overrun or self.boundary.is_surely_within(window.totals):
            return None
        return self._started_past_the_limit(step, is_retry)

    def _started_past_the_limit(self, step: str, is_retry: bool) -> Finding | None:
        others = (each for other, each in self._unbooked.items() if other != step)
        totals = self.window.cost_range().least.minus(
            total_of(a for each in others for a, _ in each)
        )
        crossed = self.boundary.must_stop_above.crossed_by(totals)
        if not crossed:
            return None
        is_first = not self.attempts and self.window.is_by_day
        if is_first or self._began_over and not self._used_a_model:
            requirement, symptom = "window.day_admission", Symptom.ADMITTED
        elif is_retry and self._sees_retries:
            requirement, symptom = "gate.before_retry", Symptom.RETRIED
        else:
            requirement, symptom, self.has_overrun = "gate.exceeded", Symptom.OVERRAN, True
        total = show(crossed[0], totals.of(crossed[0]))
        message = f"expected to be refused at {total}, but {'was retried' if is_retry else 'ran'}"
        return Finding(requirement, symptom, message, self.attempts, step)

    def used(self, event: UsageReported) -> None:
        least, most = event.cost
        day = self.window.add(event.step, least, event.at_ms, event.ok, event.will_retry)
        if most != least:
            self.window.add_uncertain(most.minus(least))
        self._unbooked.setdefault(event.step, []).append((least, day))
        self._attempt_ended(event.step, event.ok)

    def booked(self, event: SpendBooked) -> None:
        ok = event.status != "failed"
        self.window.add(event.step, event.amounts or NOTHING, event.at_ms, ok)
        if event.amounts is None:
            self.window.add_uncertain(UNKNOWN)
        self._attempt_ended(event.step, event.status == "success")

    def charged(self, spent: Amounts, at_ms: int | None) -> None:
        """Spend that belongs to no attempt."""
        self.window.add(None, spent, at_ms, True)
        self._note_crossing(None)

    def _attempt_ended(self, step: str, succeeded: bool) -> None:
        self.attempts += 1
        if succeeded:
            self._unfinished.discard(step)
        self._note_crossing(step)

    def killed(self) -> None:
        """What was not known to be booked may have died with the engine."""
        for attempts in self._unbooked.values():
            for spent, day in attempts:
                self.window.make_uncertain(spent, day)
        self._unfinished.update(self._unbooked)
        self._unbooked.clear()

    def resumed(self, event: RunResumed) -> None:
        self._unbooked.clear()
        self.window.move_to(event.at_ms)

    def forget(self, steps: Collection[str]) -> None:
        """To keep a very long run small. A retry of one of these then passes for a new step."""
        self._unfinished.difference_update(steps)
        self.window.forget(steps)
        if self.crossing:
            self.crossing[1].difference_update(steps)

    def _note_crossing(self, step: str | None) -> None:
        if self.boundary.is_surely_within(self.window.ceiling) or not self.may_stop():
            self.crossing = None
        else:
            self.crossing = self.crossing or (self.window.cost_range(), set())
            self.crossing[1].add(step)

    def ended(self, event: RunEnded, outlook: Outlook) -> Finding | None:
        reason, attempts, natural = event.reason, self.attempts, " or ".join(outlook.endings)
        if self.has_overrun or reason in outlook.endings:
            return None
        may_stop = self.may_stop()
        if not may_stop and (outlook.due or reason == "budget_exceeded"):
            requirement = "gate.under" if self.boundary.may_stop_above.amounts else "spend.ungated"
            message = f"expected to run, but was refused ({reason})"
            if not outlook.due:
                message = f"expected {natural} within the limit, but the run ended in {reason}"
            return Finding(requirement, Symptom.STOPPED_EARLY, message, attempts, outlook.due)
        if reason is None:
            message = "the journal has no run.completed"
            return Finding("journal.order", Symptom.OUT_OF_ORDER, message, attempts)
        if reason == "budget_exceeded":
            return None
        requirement = self.requirement_to_stop() if may_stop else "journal.order"
        message = f"expected {natural or 'budget_exceeded'}, but the run ended in {reason}"
        return Finding(requirement, Symptom.MISREPORTED, message, attempts)

    def requirement_to_stop(self) -> str:
        return "gate.exceeded" if self.attempts else "window.day_admission"

    def refusal_findings(self, refusal: object, steps: Collection[str] = ()) -> Iterator[Finding]:
        """`steps` are those of a run whose attempts may be booked in any order."""
        now = self.window.cost_range()
        at_crossing, crossers = self.crossing or (now, {None})
        # If a `should` let the run go on, the crossing and the stop differ, and either will do.
        totals = now.or_else(at_crossing)
        if steps:
            totals, crossers = totals.down_to_zero(), {*crossers, *steps}
        limit = self.boundary.may_stop_above
        found = refusal_findings(refusal, limit, totals, crossers)
        for finding in sorted(found, key=lambda each: each.dimension not in limit.amounts)[:1]:
            yield replace(finding, attempts=self.attempts)
