"""Which run an entry belongs to."""

from collections import deque
from typing import Any

from pytest_flowbudget._audit.books import Books, label
from pytest_flowbudget._audit.budgets import NO_BUDGET, RunBudget, budget_of
from pytest_flowbudget._audit.calendar import Calendar
from pytest_flowbudget._audit.entries import MOST_OPEN_RUNS, too_many_open_runs
from pytest_flowbudget._audit.envelope import ENVELOPE, Entry
from pytest_flowbudget._audit.repeats import is_unique
from pytest_flowbudget._audit.run import AuditedRun
from pytest_flowbudget._rules.days import NOTHING
from pytest_flowbudget._rules.events import RunBegan
from pytest_flowbudget._rules.order import after_the_end
from pytest_flowbudget._values.amounts import Amounts
from pytest_flowbudget._values.entries import ENDINGS

# Runs are kept for a while after a run.completed, since more may follow. One that gave none of
# the contract's reasons has only stopped, and may be resumed much later.
_ENDED_RUNS_KEPT, STOPPED_RUNS_KEPT = 64, 2000


class OpenRuns:
    def __init__(self, books: Books, calendar: Calendar, budget: RunBudget | None) -> None:
        self._books, self._calendar, self._budget = books, calendar, budget
        self.runs: dict[Any, AuditedRun] = {}
        # For each file, the run of its last entry.
        self.latest: dict[str, AuditedRun] = {}
        self._ended: deque[AuditedRun] = deque()
        self._stopped: deque[AuditedRun] = deque()

    def start(self, entry: Entry, at_ms: int | None, file: str, line: int) -> AuditedRun:
        """A run that starts again under its id, with no ending between, is resumed."""
        run_id, flow, extras = entry.get("run_id"), label(entry.get("flow")), entry.get(ENVELOPE)
        if self._budget or not extras and "budget" not in entry:
            budget = self._budget or NO_BUDGET
        else:
            budget = extras.budget if extras else budget_of(entry["budget"])
        run = None if run_id is None else self.runs.get(_key(run_id, file))
        if run and run.reason not in ENDINGS and flow in (None, run.began.flow):
            run.resumed(at_ms, budget)
            self.latest[file] = run
            return run
        opening = extras.opening if extras else NOTHING
        run = self._new((run_id, file, line), at_ms, flow, budget, opening)
        run.has_started, run.prior = True, extras.prior if extras else NOTHING
        return run

    def run_of(self, entry: Entry, at_ms: int | None, file: str, line: int) -> AuditedRun:
        run_id, kind = entry.get("run_id"), entry["type"]
        if run_id is not None:
            run = self.runs.get(_key(run_id, file)) or self._continued(run_id, file)
        elif (run := self.latest.get(file)) and not run.has_started and kind != "run.completed":
            run = None if run.has_ended and run.reason in ENDINGS else run
        run = run or self._new((run_id, file, line), at_ms, None, self._budget or NO_BUDGET)
        self.latest[file] = run
        if run.has_ended:
            if kind != "run.resumed":
                finding = after_the_end(kind)
                run.ending_findings = ((finding.requirement, file, line, finding.message),)
            run.has_ended = False
        return run

    def _continued(self, run_id: object, file: str) -> AuditedRun | None:
        """A run that began in another file, as in a rotated log; or with no id at its start."""
        for other, run in self.latest.items():
            is_same = (
                run.run_id == run_id or other == file and run.run_id is None and run.has_started
            )
            if is_same and not run.has_ended:
                return run
        return None

    def _new(
        self,
        place: tuple[Any, str, int],
        at_ms: int | None,
        flow: str | None,
        budget: RunBudget,
        opening: Amounts = NOTHING,
    ) -> AuditedRun:
        run_id, file, line = place
        if (key := _key(run_id, file)) in self.runs:
            self._close(self.runs[key])
        elif len(self.runs) >= MOST_OPEN_RUNS + len(self._ended) + len(self._stopped):
            raise too_many_open_runs(file, line)
        began = RunBegan(flow, budget.limit, budget.key, at_ms, opening)
        run = AuditedRun(self._books, self._calendar, began, budget, place)
        self.runs[key] = self.latest[file] = run
        self._books.runs += 1
        return run

    def ended(self, run: AuditedRun) -> None:
        is_over = run.reason in ENDINGS or run.run_id is None or not run.order.statuses
        kept = self._ended if is_over else self._stopped
        kept.append(run)
        if len(kept) <= (_ENDED_RUNS_KEPT if is_over else STOPPED_RUNS_KEPT):
            return
        if (oldest := kept.popleft()).has_ended:
            if oldest.reason not in ENDINGS and not is_over:
                why = f"only the last {STOPPED_RUNS_KEPT:,} runs that stopped are seen to resume"
                self._books.not_judged["resume.total"] = why
            self._close(oldest)

    def close_all(self) -> None:
        for run in list(self.runs.values()):
            self._close(run)

    def _close(self, run: AuditedRun) -> None:
        if self.runs.get(key := _key(run.run_id, run.file)) is run:
            del self.runs[key]
            if self.latest.get(run.file) is run:
                del self.latest[run.file]
            run.close()


def _key(run_id: object, file: str) -> object:
    return run_id if is_unique(run_id) else (file, label(run_id))
