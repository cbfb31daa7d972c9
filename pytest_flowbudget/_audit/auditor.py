"""Turning a stream of entries into events, and handing each to its run."""

from collections.abc import Iterable
from typing import Any

from pytest_flowbudget._audit.books import Books, label
from pytest_flowbudget._audit.budgets import RunBudget
from pytest_flowbudget._audit.calendar import (
    EARLIEST_MS,
    LATEST_MS,
    Calendar,
    CannotGoOn,
    usable_time,
    wrong_unit,
)
from pytest_flowbudget._audit.ending import ending_flaws
from pytest_flowbudget._audit.entries import Numbered
from pytest_flowbudget._audit.envelope import CHARGE, ENVELOPE, Entry
from pytest_flowbudget._audit.open_runs import OpenRuns
from pytest_flowbudget._audit.run import AuditedRun
from pytest_flowbudget._audit.spend import SpendChecker
from pytest_flowbudget._rules.events import AttemptStarted, RunEnded, SpendBooked
from pytest_flowbudget._rules.journal import exact_amounts
from pytest_flowbudget._rules.order import verb_findings
from pytest_flowbudget._values.entries import is_number, spend_flaw, spend_json
from pytest_flowbudget._values.errors import InputError
from pytest_flowbudget._values.prices import PriceTable
from pytest_flowbudget._values.text import brief

MOST_STEPS_REMEMBERED = 100_000
_OF_A_RUN = ("step.spawned", "step.completed", "run.completed", "run.resumed")


class Auditor:
    def __init__(
        self, budget: RunBudget | None, zone: str | None, prices: PriceTable | None
    ) -> None:
        self.books = books = Books()
        self._open = OpenRuns(books, Calendar(zone, books), budget)
        self._spend = SpendChecker(books, prices)

    def judge(self, file: str, entries: Iterable[Numbered]) -> int:
        """Returns how many there were."""
        run, count, line = self._open.latest.get(file), 0, 0
        try:
            for line, entry in entries:
                count += 1
                kind, at_ms = entry["type"], entry.get("at_ms")
                if is_odd := type(at_ms) is not int or not EARLIEST_MS <= at_ms < LATEST_MS:
                    given, at_ms = at_ms, usable_time(at_ms)
                if kind in _OF_A_RUN or kind == CHARGE and ENVELOPE in entry:
                    if run is None or run.has_ended or entry.get("run_id") != run.run_id:
                        run = self._open.run_of(entry, at_ms, file, line)
                elif kind == "run.started":
                    run = self._open.start(entry, at_ms, file, line)
                else:
                    for finding in verb_findings(kind):
                        self.books.find(finding.requirement, file, line, finding.message)
                    continue
                if is_odd:
                    at_ms = self._checked_time(run, entry, given, at_ms)
                if kind == "step.spawned":
                    run.started(entry, at_ms, file, line)
                elif kind == "step.completed":
                    self._booked(run, entry, at_ms, file, line)
                elif kind == "run.completed":
                    self._ended(run, entry, at_ms, file, line)
                elif kind == "run.resumed":
                    run.resumed(at_ms)
                elif kind == CHARGE:
                    self._charged(run, entry, at_ms, file, line)
        except CannotGoOn as error:
            raise InputError(f"{file}:{line}: {error}") from None
        self.books.entries += count
        return count

    def _checked_time(
        self, run: AuditedRun, entry: Entry, given: Any, at_ms: int | None
    ) -> int | None:
        window, unit = run.gate.window, is_number(given) and wrong_unit(given)
        if unit:
            problem = (
                f"at_ms is {brief(given)}, which looks like {unit}; it must be epoch milliseconds"
            )
            if window.is_by_day or ENVELOPE in entry:  # Its days, or its durations, would be wrong.
                raise CannotGoOn(problem)
            self.books.not_judged.setdefault("window.day", problem)
        elif at_ms is None and window.day:
            return int(window.day.start_ms)
        elif at_ms is None and window.is_by_day:
            self.books.not_judged["window.day"] = "some entries have no at_ms in epoch milliseconds"
        return at_ms

    def _booked(
        self, run: AuditedRun, entry: Entry, at_ms: int | None, file: str, line: int
    ) -> None:
        spend: Any = entry.get("spend")
        model, extras = entry.get("model"), entry.get(ENVELOPE)
        books, amounts = self.books, exact_amounts(spend)
        model = model if isinstance(model, str) else None
        event = SpendBooked(entry.get("id"), entry.get("status"), model, at_ms, spend, amounts)
        if entry.get("reused_from") or (extras and not extras.owes_a_start):
            run.order.started(AttemptStarted(event.step, None))
        run.booked(event, file, line)
        run.has_unknown_usage |= entry.get("usage_unknown") is True
        if unbooked := self._spend.check(event, entry, file, line):
            run.left_unbooked(unbooked, file, line)
        if amounts is None:
            return
        books.add_attempt(model, amounts)
        if (rank := (amounts.microdollars, amounts.wallclock_ms)) > books.costliest_steps.bar:
            step = {"id": label(event.step), "run_id": label(run.run_id), "model": label(model)}
            place = {"spend": spend_json(amounts), "file": file, "line": line}
            books.costliest_steps.add(rank, step | place)

    def _charged(
        self, run: AuditedRun, entry: Entry, at_ms: int | None, file: str, line: int
    ) -> None:
        if amounts := exact_amounts(entry["spend"]):
            run.gate.charged(amounts, at_ms)
            run.watch_the_day(file, line)
            self.books.add_attempt(CHARGE, amounts)
        elif entry["spend"] is not None:
            self.books.find("spend.present", file, line, f"{CHARGE} {spend_flaw(entry['spend'])}")

    def _ended(
        self, run: AuditedRun, entry: Entry, at_ms: int | None, file: str, line: int
    ) -> None:
        run.reason, run.has_ended = entry.get("completionReason"), True
        event = RunEnded(run.reason, entry.get("refusal"), at_ms)
        flaws = ending_flaws(run, event, entry.get(ENVELOPE))
        run.ending_findings = tuple((id, file, line, message) for id, message in flaws)
        self._open.ended(run)

    def stay_small(self, file: str) -> None:
        """Called now and then. Totals are never forgotten; the steps of very long runs are."""
        runs = self._open.runs.values()
        if sum(len(run.order.open) for run in runs) > MOST_STEPS_REMEMBERED:
            limit = f"the limit of {MOST_STEPS_REMEMBERED:,}"
            raise InputError(
                f"{file}: more steps are unfinished than {limit}; audit fewer at a time"
            )
        if sum(run.remembered_steps() for run in runs) > MOST_STEPS_REMEMBERED:
            why = f"past {MOST_STEPS_REMEMBERED:,} steps in open runs, the earlier are forgotten"
            self.books.not_judged["journal.order"] = why
            for run in runs:
                run.forget_steps()

    def finish(self) -> Books:
        self._open.close_all()
        for day in list(self.books.days_to_check):
            self.books.close_day(day)
        if self.books.runs_without_limit:
            self.books.not_judged["gate.exceeded"] = (
                "some runs give no budget to go by; see --budget"
            )
        return self.books
