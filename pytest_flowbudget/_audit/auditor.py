"""Judging a stream of entries.

The loop here runs for every entry of a very long journal, so it only adds, and tests in the
cheapest way that all is well. Anything unusual goes to the rules, which have the last word.
"""

import itertools
from collections import deque
from collections.abc import Iterable
from typing import Any

from pytest_flowbudget._audit import run_rules
from pytest_flowbudget._audit.books import MOST_RUNS, MOST_STEPS, Books, keep_costliest
from pytest_flowbudget._audit.envelope import CHARGE, ENVELOPE, Entry, Numbered
from pytest_flowbudget._audit.run_state import UNKNOWN, RunState
from pytest_flowbudget._audit.spend_rules import SpendRules
from pytest_flowbudget._audit.windows import Budget, Calendar, envelope_budget
from pytest_flowbudget._values.amounts import Amounts
from pytest_flowbudget._values.entries import ENDINGS, amounts_of, is_new_verb, spend_flaw
from pytest_flowbudget._values.headers import LEFT_OPEN
from pytest_flowbudget._values.prices import PriceTable
from pytest_flowbudget._values.text import brief

_MOST_OPEN_RUNS = 10_000
_ENDED_RUNS_KEPT = 64
_MOST_HEADERS = 1000
_LONGEST_LABEL = 200
_ONCE_A_RUN = ("gate.", "window.", "header.")


class Auditor:
    def __init__(self, budget: Budget | None, zone: str | None, prices: PriceTable | None) -> None:
        self.books = Books()
        self._budget = budget
        self._calendar = Calendar(zone)
        self._spend_rules = SpendRules(self.books, prices)
        self._budgets: dict[str, Budget] = {}
        self._open: dict[tuple[str, Any], RunState] = {}
        self._latest: dict[str, RunState] = {}
        self._ended: deque[RunState] = deque()
        self._cheapest_step_kept = (-1, -1)
        self._ranks = itertools.count(0, -1)

    def judge(self, file: str, entries: Iterable[Numbered]) -> int:
        """Returns how many there were."""
        run, count = self._latest.get(file), 0
        for line, entry in entries:
            count += 1
            kind = entry["type"]
            if kind == "step.spawned" or kind == "step.completed" or kind == "run.completed":
                if run is None or run.has_ended or entry.get("run_id") != run.run_id:
                    run = self._run_of(entry, file, line)
                if kind == "step.spawned":
                    self._spawned(run, entry, file, line)
                elif kind == "step.completed":
                    self._completed(run, entry, file, line)
                else:
                    self._end(run, entry, file, line)
            elif kind == "run.started":
                run = self._start(entry, file, line)
            elif kind == CHARGE and ENVELOPE in entry and not spend_flaw(entry["spend"]):
                run = self._run_of(entry, file, line)
                self._book(run, CHARGE, *amounts_of(entry["spend"]))
            elif is_new_verb(str(kind)):
                self.books.find(
                    "journal.no_new_verb", file, line, f"an entry has the type {brief(kind)}"
                )
        self.books.entries += count
        return count

    def finish(self) -> Books:
        for run in list(self._open.values()):
            self._close(run)
        return self.books

    def _spawned(self, run: RunState, entry: Entry, file: str, line: int) -> None:
        day, at_ms = run.day, entry.get("at_ms")
        if day is None or type(at_ms) is not int or not day.start_ms <= at_ms < day.end_ms:
            self._move_to_day(run, at_ms)
        step_id, budget, window = entry.get("id"), run.budget, run.window
        if (
            run.pending is not None
            or run.last_status == "failed"
            or type(step_id) is not str
            or step_id == run.last_step
            or budget
            and (
                budget.flaw
                or window[2] > budget.microdollars
                or window[0] + window[1] > budget.tokens
                or window[3] > budget.wallclock_ms
            )
        ):
            self._report(run, run_rules.spawn_flaws(run, entry), file, line)
        if run.pending != step_id:
            run.pending, run.step_spans_midnight = step_id, False

    def _completed(self, run: RunState, entry: Entry, file: str, line: int) -> None:
        get = entry.get
        step_id, status, model, at_ms, day = (
            get("id"),
            get("status"),
            get("model"),
            get("at_ms"),
            run.day,
        )
        if step_id != run.pending or status != "success" or step_id is None:
            self._report(run, run_rules.completion_flaws(run, entry), file, line)
        if day is None or type(at_ms) is not int or not day.start_ms <= at_ms < day.end_ms:
            self._move_to_day(run, at_ms)
        run.last_was_retry = step_id == run.last_step
        run.pending, run.last_step, run.last_status = None, step_id, status
        try:
            spend, (input_rate, output_rate) = entry["spend"], self._spend_rules.whole_rates[model]
            tokens_in, tokens_out, ms = (
                spend["tokens_input"],
                spend["tokens_output"],
                spend["wallclock_ms"],
            )
            # `|` takes only integers, and is negative if any of them is.
            is_plain = (
                0 <= tokens_in | tokens_out | ms < 2**53
                and type(tokens_in) is type(tokens_out) is type(ms) is int
            )
            cost = tokens_in * input_rate + tokens_out * output_rate if is_plain else 0
            is_plain = (
                is_plain and type(spend["dollars"]) is float and spend["dollars"] == cost / 1e6
            )
        except (KeyError, TypeError):
            is_plain = False
        if (
            not is_plain
            or ENVELOPE in entry
            or "usage_unknown" in entry
            or model is None
            and tokens_in | tokens_out
        ):
            amounts = self._spend_rules.read(entry, file, line)
            if amounts is None:
                return self._book_unknown(run)
            tokens_in, tokens_out, cost, ms = amounts
            model = _label(model)
        self._book(run, model, tokens_in, tokens_out, cost, ms)
        if (cost, ms) > self._cheapest_step_kept:
            row = (cost, ms, next(self._ranks), tokens_in, tokens_out, file, line)
            steps = self.books.costliest_steps
            keep_costliest(steps, MOST_STEPS, (*row, _label(step_id), _label(run.run_id), model))
            self._cheapest_step_kept = steps[0][:2] if len(steps) == MOST_STEPS else (-1, -1)
        return None

    def _book(
        self, run: RunState, model: str | None, tokens_in: int, tokens_out: int, cost: int, ms: int
    ) -> None:
        run.last_spend = (tokens_in, tokens_out, cost, ms)
        by_model = self.books.by_model.get(model) or self.books.row_of(model)
        by_model[4] += 1
        accounts = run.accounts
        if run.step_spans_midnight:
            accounts = accounts[:-1]
            for day in filter(None, (run.day, run.day_before)):
                day.perhaps = day.perhaps.plus(Amounts(*run.last_spend))
        for totals in (by_model, *accounts):
            totals[0] += tokens_in
            totals[1] += tokens_out
            totals[2] += cost
            totals[3] += ms
        budget, window = run.budget, run.window
        if (
            budget
            and not run.crossing
            and (
                window[2] > budget.microdollars
                or window[0] + window[1] > budget.tokens
                or window[3] > budget.wallclock_ms
            )
        ):
            run.crossing = (run.last_step, Amounts(*map(round, window)))

    @staticmethod
    def _book_unknown(run: RunState) -> None:
        run.lacks_spend, run.last_spend = True, Amounts()
        if run.day:
            run.day.perhaps = UNKNOWN

    def _move_to_day(self, run: RunState, at_ms: object) -> None:
        day = self._calendar.day(run.flow, at_ms)
        if day and day is not run.day:
            run.move_to(day)
        elif run.budget and run.budget.by_day and not run.day:
            self.books.not_judged["window.day"] = "some entries have no at_ms in epoch milliseconds"

    def _start(self, entry: Entry, file: str, line: int) -> RunState:
        run = self._new_run(entry, file, line)
        run.has_started, run.flow = True, _label(entry.get("flow"))
        if ENVELOPE in entry:
            budget, opening = envelope_budget(entry[ENVELOPE].budget)
            run.open_with(self._budget or budget, opening)
        elif self._budget is None and "budget" in entry:
            run.budget = self._read_budget(entry["budget"])
        return run

    def _read_budget(self, header: object) -> Budget:
        key = repr(header)
        if key not in self._budgets:
            if len(self._budgets) >= _MOST_HEADERS or len(key) > _LONGEST_LABEL:
                return Budget(header)
            self._budgets[key] = Budget(header)
        return self._budgets[key]

    def _new_run(self, entry: Entry, file: str, line: int) -> RunState:
        run_id = entry.get("run_id")
        key = (file, _label(run_id))
        if key in self._open:
            self._close(self._open[key])
        elif len(self._open) >= _MOST_OPEN_RUNS:
            self._close(next(iter(self._open.values())))
        self.books.runs += 1
        run = self._open[key] = self._latest[file] = RunState(run_id, file, line, self.books.runs)
        run.budget = self._budget
        return run

    def _run_of(self, entry: Entry, file: str, line: int) -> RunState:
        run_id = _label(entry.get("run_id"))
        if run_id is None:
            run = self._latest.get(file)
            is_new = (
                run
                and run.has_ended
                and run.reason in ENDINGS
                and not run.has_started
                and entry["type"] != "run.completed"
            )
            run = None if is_new or run and run.is_closed else run
        else:
            run = self._open.get((file, run_id)) or self._continued(run_id, file)
        run = self._latest[file] = run or self._new_run(entry, file, line)
        if run.has_ended:
            run.has_ended = False
            problem = f"{entry['type']} comes after the run's last run.completed"
            run.ending_findings = (("journal.order", file, line, problem),)
        return run

    def _continued(self, run_id: str, file: str) -> RunState | None:
        """A run that began in another file, as in a rotated log; or with no id at its start."""
        for other, run in self._latest.items():
            is_same = (
                _label(run.run_id) == run_id
                or other == file
                and run.run_id is None
                and run.has_started
            )
            if is_same and not run.has_ended and not run.is_closed:
                return run
        return None

    def _end(self, run: RunState, entry: Entry, file: str, line: int) -> None:
        reason = run.reason = entry.get("completionReason")
        run.has_ended, run.ending_findings = True, ()
        if reason != "success" or run.last_status != "success" or run.pending is not None:
            if run.last_step is None:
                self._move_to_day(run, entry.get("at_ms"))
            flaws = run_rules.ending_flaws(run, entry, self.books)
            run.ending_findings = tuple((id, file, line, message) for id, message in flaws)
        self._ended.append(run)
        if len(self._ended) > _ENDED_RUNS_KEPT and (oldest := self._ended.popleft()).has_ended:
            self._close(oldest)

    def _close(self, run: RunState) -> None:
        if run.is_closed:
            return
        run.is_closed, books = True, self.books
        run_id = _label(run.run_id)
        del self._open[run.file, run_id]
        for finding in run.ending_findings:
            books.find(*finding)
        books.unfinished_runs += run.reason is None
        if run.budget is None or run.budget.flaw == LEFT_OPEN:
            books.not_judged["gate.exceeded"] = "some runs give no budget to go by; see --budget"
        tokens_in, tokens_out, cost, ms = run.totals
        row = (cost, ms, -run.number, tokens_in, tokens_out, run.file, run.line)
        if len(books.costliest_runs) < MOST_RUNS or row > books.costliest_runs[0]:
            keep_costliest(
                books.costliest_runs, MOST_RUNS, (*row, run_id, run.flow, _label(run.reason))
            )

    def _report(self, run: RunState, flaws: run_rules.Flaws, file: str, line: int) -> None:
        for requirement, message in flaws:
            if requirement not in run.reported:
                self.books.find(requirement, file, line, message)
            if requirement.startswith(_ONCE_A_RUN):
                run.reported |= {requirement}


def _label(value: object) -> str | None:
    return None if value is None else str(value)[:_LONGEST_LABEL]
