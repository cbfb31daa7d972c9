"""What an audit knows of one run, so far."""

import math
from typing import Any

from pytest_flowbudget._audit.windows import Budget, Day
from pytest_flowbudget._values.amounts import Amounts, Span

# Stands for a spend that was not recorded: anything at all.
UNKNOWN = Amounts(*[10**30] * 4)


class RunState:
    # Defaults live on the class, which makes a new run cheap.
    flow: str | None = None
    has_started = False
    budget: Budget | None = None
    opening = Amounts()
    lacks_spend = False
    # The day of its latest entry.
    day: Day | None = None
    day_before: Day | None = None
    has_passed_midnight = False
    step_spans_midnight = False
    # The step that is spawned and not completed, and the last one that was.
    pending: object = None
    last_step: object = None
    last_status: object = None
    last_was_retry = False
    last_spend: tuple[int, int, int, int] = Amounts()
    # The step that first took a total past the limit, and the totals then.
    crossing: tuple[object, Amounts] | None = None
    reported: frozenset[str] = frozenset()
    # A later run.completed may replace an earlier one, so its findings wait until the run closes.
    reason: object = None
    has_ended = False
    is_closed = False
    ending_findings: tuple[tuple[str, str, int, str], ...] = ()

    def __init__(self, run_id: Any, file: str, line: int, number: int) -> None:
        self.run_id = run_id
        self.file = file
        self.line = line
        self.number = number
        self.totals = [0, 0, 0, 0]
        # The totals that its gate goes by, and all those that its spend is added to.
        self.window = self.totals
        self.accounts = [self.totals]

    def open_with(self, budget: Budget | None, opening: Amounts) -> None:
        """An opening balance was spent by other runs: it counts for the gate alone."""
        self.budget, self.opening = budget, opening
        if budget and not budget.by_day:
            self.window = list(opening)
            self.accounts = [self.totals, self.window]

    def move_to(self, day: Day) -> None:
        budget = self.budget
        if self.day:
            self.day_before, self.has_passed_midnight = self.day, True
            self.step_spans_midnight = self.pending is not None
            del self.accounts[-1]
        self.day = day
        self.accounts.append(day.totals_under(budget.key if budget and budget.by_day else None))
        if budget and budget.by_day:
            self.window, self.crossing = self.accounts[-1], None

    def span(self) -> Span:
        """What a right engine may have counted in the window."""
        most, is_known = Amounts(*self.window), not self.lacks_spend
        if self.budget and self.budget.by_day:
            is_known = self.day is not None and not self.step_spans_midnight
            most = self.day.most().plus(self.opening) if self.day else most
        least = Amounts(*map(math.floor, self.window))
        if self.budget and self.budget.by_day and not self.day:  # Midnight may have passed.
            least = Amounts()
        return Span(least, Amounts(*map(math.ceil, most)) if is_known else UNKNOWN)
