"""What a right implementation may have counted toward one run's limit.

That is a range, since the contract leaves some things open: a run must stop once the least total
is above its limit, and may stop once the greatest is.
"""

import functools
import math
from collections.abc import Iterable, Sequence

from pytest_flowbudget._rules.days import NOTHING, Days, DaySpend
from pytest_flowbudget._rules.events import RunBegan
from pytest_flowbudget._values.amounts import Amounts, CostRange

# Stands for a spend that was not recorded: anything at all.
UNKNOWN = Amounts(*[10**30] * 4)


class Window:
    def __init__(self, began: RunBegan, days: Days) -> None:
        self._flow, self._days = began.flow, days
        self.is_by_day = began.limit is not None and began.limit.window == "day"
        self._header = began.header if self.is_by_day else None
        self.run_totals, self._run_uncertain = list(began.opening), NOTHING
        self.day: DaySpend | None = None
        # For quick tests, far cheaper than `cost_range`. Its least is never above `totals`, nor
        # its most above `ceiling`.
        self.totals = [0, 0, 0, 0] if self.is_by_day else self.run_totals
        self.ceiling: Sequence[int] = UNKNOWN if self.is_by_day else self.run_totals
        # Across midnight either day's total is accepted, so the day before may be here.
        self._other_day: DaySpend | None = None
        # For each step that has not succeeded: the day it began on, and what it has spent.
        self._steps: dict[object, tuple[DaySpend | None, Amounts]] = {}
        self.move_to(began.at_ms)
        if self.is_by_day and self.day and any(began.opening):
            # What is brought forward includes the day's earlier runs, known to us or not.
            unseen = Amounts(*map(max, began.opening.minus(Amounts(*self.totals)), NOTHING))
            add_to(self.totals, unseen)
            add_to(self.day.most, unseen)

    def move_to(self, at_ms: int | None) -> None:
        day = self.day
        if at_ms is not None and (day is None or not day.start_ms <= at_ms < day.end_ms):
            self.day = day = self._days.day(self._flow, at_ms)
            self._other_day = None
            if self.is_by_day:
                self.totals, self.ceiling = day.totals_under(self._header), day.most

    def start(self, step: object, at_ms: int | None) -> None:
        self.move_to(at_ms)
        if step not in self._steps:
            self._steps[step] = (self.day, NOTHING)

    def add(
        self, step: object, spent: Amounts, at_ms: int | None, ok: bool, will_retry: bool = False
    ) -> DaySpend | None:
        """Count an attempt. Returns the day that it surely counts on, if there is one."""
        asked = self.day
        self.move_to(at_ms)
        day = self.day
        first_day, earlier = self._steps.pop(step, (day, NOTHING))
        if not ok:
            self._steps[step] = (first_day, earlier.plus(spent))
        plain = spent[:]  # Far quicker to index than a named tuple, and an audit adds millions.
        add_to(self.run_totals, plain)
        if day is None or at_ms is None:
            return None
        self._days.note_charge(self._flow, at_ms)
        add_to(day.most, plain)
        if first_day is day and day.start_ms < day.end_ms:
            if self.is_by_day:
                add_to(self.totals, plain)
                self._other_day, self.ceiling = None, day.most
            return day
        # A step that spans midnight may be counted on either day, earlier attempts and all.
        if asked is not day:
            add_to(day.most, earlier)
        if first_day and first_day is not day:
            add_to(first_day.most, spent)
        if self.is_by_day:
            day.overnight = day.overnight.plus(spent)
            self._other_day, self.ceiling = asked if will_retry else first_day, UNKNOWN
        return None

    def add_uncertain(self, spent: Amounts) -> None:
        """Spend that a right implementation may not have counted, so only in the greatest total."""
        self._add_uncertain_to_run(spent)
        if self.day:
            add_to(self.day.most, spent)

    def make_uncertain(self, spent: Amounts, day: DaySpend | None) -> None:
        """What `add` counted may have been lost, so only the greatest total keeps it."""
        add_to(self.run_totals, NOTHING.minus(spent))
        self._add_uncertain_to_run(spent)
        if day and self.is_by_day:
            add_to(day.totals_under(self._header), NOTHING.minus(spent))

    def _add_uncertain_to_run(self, spent: Amounts) -> None:
        self._run_uncertain = self._run_uncertain.plus(spent)
        if not self.is_by_day:
            self.ceiling = UNKNOWN

    def forget(self, steps: Iterable[object]) -> None:
        for step in steps:
            self._steps.pop(step, None)

    def cost_range(self) -> CostRange:
        if not self.is_by_day:
            least = Amounts(*self.run_totals)
            most = least.plus(self._run_uncertain)
        elif self.day is None:  # With no times to go by, midnight may have passed.
            least, most = NOTHING, UNKNOWN
        else:
            spans = (day.cost_range(self._header) for day in (self.day, self._other_day) if day)
            least, most = functools.reduce(CostRange.or_else, spans)
        return CostRange(Amounts(*map(math.floor, least)), Amounts(*map(math.ceil, most)))


def add_to(totals: list[int], spent: tuple[int, ...]) -> None:
    totals[0] += spent[0]
    totals[1] += spent[1]
    totals[2] += spent[2]
    totals[3] += spent[3]
