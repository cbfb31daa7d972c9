"""One run's events, put through the rules that the checks use."""

from collections import Counter
from typing import Any

from pytest_flowbudget._audit.books import Books, Row, label
from pytest_flowbudget._audit.budgets import NO_BUDGET, RunBudget, against
from pytest_flowbudget._audit.calendar import Calendar
from pytest_flowbudget._audit.envelope import ENVELOPE, Entry
from pytest_flowbudget._rules.days import NOTHING
from pytest_flowbudget._rules.events import AttemptStarted, RunBegan, RunResumed, SpendBooked
from pytest_flowbudget._rules.finding import Finding
from pytest_flowbudget._rules.gate import Gate
from pytest_flowbudget._rules.order import JournalOrder
from pytest_flowbudget._rules.preflight import REFUSED_FLAWS
from pytest_flowbudget._values.amounts import Amounts
from pytest_flowbudget._values.entries import spend_json
from pytest_flowbudget._values.text import brief


class AuditedRun:
    def __init__(
        self,
        books: Books,
        calendar: Calendar,
        began: RunBegan,
        budget: RunBudget,
        place: tuple[Any, str, int],
    ) -> None:
        self.books, self.calendar, self.began, self.budget = books, calendar, began, budget
        self.run_id, self.file, self.line = place
        self.is_first = not books.runs
        self.gate = Gate(began, calendar, budget.boundary)
        self.first_day = self.gate.window.day
        self.order = JournalOrder(may_need_waits=True)
        # With no header, they wait for a refusal to give the limit.
        self.events: list[AttemptStarted | SpendBooked] | None = [] if budget is NO_BUDGET else None
        self.has_started = self.was_resumed = self.has_needs = self.has_overlapped = False
        self.lacks_spend = self.has_forgotten = self.has_ended = False
        self.has_unknown_usage = False
        # The microdollars that its steps cost, at the least, beyond what they booked.
        self.unbooked = 0
        # What earlier runs spent, by this one's account.
        self.prior = NOTHING
        # The time of attempts that overlapped: what the gate's totals still have, and the rest.
        self.overlapped_ms = self.uncounted_ms = 0
        self.last_step: object = None
        # The limit that a refusal gave, for a run with no header.
        self.refused_under: RunBudget | None = None
        self.reported: tuple[str, ...] = ()
        # A later run.completed may replace an earlier one, so its findings wait for `close`.
        self.reason: object = None
        self.ending_findings: tuple[tuple[str, str, int, str], ...] = ()

    def started(self, entry: Entry, at_ms: int | None, file: str, line: int) -> None:
        order, step, needs = self.order, entry.get("id"), entry.get("needs")
        if type(needs) is list:
            self.has_needs = True
            for needed in needs:
                if type(needed) is not str:
                    needs = ()
        else:
            needs = ()
        if type(step) is str and step in order.statuses:
            self._note_again(step, entry)
        event = AttemptStarted(step, at_ms, needs)
        if finding := order.started(event):
            self._out_of_order(finding, event, file, line)
        if self.events is not None:
            self.events.append(event)
        elif self.budget.flaw in REFUSED_FLAWS:
            problem = f"ran under the header {brief(self.budget.header)}, which must be refused"
            self._once(self.budget.flaw, f"step {brief(event.step)} {problem}", file, line)
        if finding := self.gate.started(event):
            self._once(*self.overrun(finding, self.gate), file, line)

    def overrun(self, finding: Finding, gate: Gate) -> tuple[str, str]:
        """The most specific requirement that a start past the limit breaks, and the message."""
        requirement, limit, totals = (
            finding.requirement,
            gate.boundary.may_stop_above,
            gate.window.cost_range().least,
        )
        if requirement == "gate.exceeded" and self.gate.window.is_by_day:
            if self.is_overnight():
                requirement = "window.mid_run"
            elif not limit.crossed_by(self.own_spend()):
                requirement = "window.day"
        past = against(limit, totals, limit.crossed_by(totals)[0])
        return requirement, f"step {brief(finding.step)} started at {past}"

    def _note_again(self, step: str, entry: Entry) -> None:
        """Steps that name no `needs` may share an id. Each then counts its attempts anew."""
        is_new_step = entry.get("attempt", 1 if step != self.last_step else None) == 1
        may_share = not (self.has_needs or self.was_resumed or ENVELOPE in entry)
        if is_new_step and may_share and self.order.statuses[step] == "success":
            self.order.forget([step])

    def booked(self, event: SpendBooked, file: str, line: int) -> None:
        order, gate = self.order, self.gate
        if finding := order.booked(event):
            self._out_of_order(finding, event, file, line)
        self.last_step = event.step
        if self.events is not None:
            self.events.append(event)
        if event.amounts is None:
            self.lacks_spend = True
        elif order.open:
            self.has_overlapped = self.books.has_overlap = True
            self.overlapped_ms += event.amounts[3]
        gate.booked(event)
        if gate.crossing:
            self._doubt_overlapped_time()
            self.watch_the_day(file, line)

    def _doubt_overlapped_time(self) -> None:
        """It need not add up. Attempts that end with no other running cannot have overlapped."""
        if self.budget.limits_time and self.overlapped_ms:
            window = self.gate.window
            window.make_uncertain(Amounts(wallclock_ms=self.overlapped_ms), window.day)
            self.uncounted_ms, self.overlapped_ms = self.uncounted_ms + self.overlapped_ms, 0

    def left_unbooked(self, microdollars: int, file: str, line: int) -> None:
        """It counts against the limit, but not for the gate: the engine did not know of it."""
        self.unbooked += microdollars
        if (day := self.gate.window.day) and self.gate.window.is_by_day:
            self.books.unbooked_by_day.setdefault(day, Counter())[self.budget.key] += microdollars
            self.watch_the_day(file, line)

    def watch_the_day(self, file: str, line: int) -> None:
        if (day := self.gate.window.day) and self.gate.window.is_by_day:
            watched = self.books.days_to_check.setdefault(day, {})
            if self.budget.key not in watched:
                place = self._place() | {
                    "file": file,
                    "line": line,
                    "day": self.calendar.date_of(day),
                }
                watched[self.budget.key] = self.budget, place

    def _out_of_order(
        self, finding: Finding, event: AttemptStarted | SpendBooked, file: str, line: int
    ) -> None:
        if type(event.step) is not str:
            event.step = label(event.step)
        has_succeeded = self.order.statuses.get(event.step) == "success"
        is_repeat = self.was_resumed and has_succeeded and isinstance(event, AttemptStarted)
        self.books.find(
            "resume.no_repeat" if is_repeat else finding.requirement, file, line, finding.message
        )

    def _once(self, requirement: str, message: str, file: str, line: int) -> None:
        if requirement not in self.reported:
            self.reported += (requirement,)
            self.books.find(requirement, file, line, message)

    def resumed(self, at_ms: int | None, budget: RunBudget = NO_BUDGET) -> None:
        """It may have been given another amount to go on with."""
        self.was_resumed, self.has_ended, self.reason = True, False, None
        self.ending_findings = ()
        old, new = self.budget.limit, budget.limit
        if old and new and old.window == new.window == "run":
            self.budget, self.gate.boundary = budget, budget.boundary
            self._doubt_overlapped_time()
        self.order.resumed()
        self.gate.resumed(RunResumed(at_ms))

    def is_overnight(self) -> bool:
        return self.first_day is not None and self.gate.window.day is not self.first_day

    def own_spend(self) -> Amounts:
        totals = Amounts(*self.gate.window.run_totals).minus(self.began.opening)
        return totals.plus(Amounts(wallclock_ms=self.uncounted_ms))

    def remembered_steps(self) -> int:
        return len(self.order.statuses) + len(self.order.needed_by) + len(self.events or ())

    def forget_steps(self) -> None:
        steps = [*self.order.statuses, *self.order.needed_by]
        self.order.forget(steps)
        self.gate.forget(steps)
        self.events, self.has_forgotten = None, True

    def close(self) -> None:
        books, window = self.books, self.gate.window
        for finding in self.ending_findings:
            books.find(*finding)
        books.unfinished_runs += self.reason is None
        budget = self.refused_under or self.budget
        if budget.limit is None or window.is_by_day and not window.day:
            books.runs_without_limit += 1
        else:
            may_be_over = self.gate.crossing or self.was_resumed or self.unbooked
            if self.refused_under or not window.is_by_day and may_be_over:
                spent = self.began.opening.plus(self.own_spend())
                books.note_totals(budget.limit, spent, self._place(), self.unbooked)
            limits_usage = budget.limit.amounts.keys() - {"wallclock"}
            if self.lacks_spend or self.has_unknown_usage and limits_usage:
                books.runs_with_unknown_total += 1
        totals, opening = window.run_totals, self.began.opening
        rank = totals[2] - opening[2], totals[3] - opening[3] + self.uncounted_ms
        if rank > books.costliest_runs.bar:
            ending = {"completionReason": label(self.reason), "spend": spend_json(self.own_spend())}
            books.costliest_runs.add(rank, self._place() | ending)

    def _place(self) -> Row:
        place = {"file": self.file, "line": self.line}
        return {"run_id": label(self.run_id), "flow": self.began.flow} | place
