"""What a right implementation may have counted toward one run's limit.

That is a range, since the contract leaves some things open: a run must stop once the least total
is above its limit, and may stop once the greatest is.
"""

import functools
import math

from pytest_flowbudget._rules.days import Day, Days
from pytest_flowbudget._rules.events import RunBegan
from pytest_flowbudget._values.amounts import Amounts, Span

NOTHING = Amounts()
# Stands for a spend that was not recorded: anything at all.
UNKNOWN = Amounts(*[10**30] * 4)


class Window:
    def __init__(self, began: RunBegan, days: Days) -> None:
        self._flow, self._days = began.flow, days
        self.is_by_day = began.limit is not None and began.limit.window == "day"
        self._header = began.header if self.is_by_day else None
        self._run_totals, self._run_perhaps = list(began.opening), NOTHING
        self.day: Day | None = None
        self._day_totals = [0, 0, 0, 0]
        # Across midnight either day's total is accepted, so the day before may be here.
        self._other_day: Day | None = None
        # For each step that has not succeeded: the day it began on, and what it has spent.
        self._steps: dict[object, tuple[Day | None, Amounts]] = {}
        self.move_to(began.at_ms)

    def move_to(self, at_ms: int | None) -> None:
        day = self.day
        if at_ms is not None and (day is None or not day.start_ms <= at_ms < day.end_ms):
            self.day = self._days.day(self._flow, at_ms)
            self._day_totals, self._other_day = self.day.totals_under(self._header), None

    def start(self, step: object) -> None:
        if step not in self._steps:
            self._steps[step] = (self.day, NOTHING)

    def add(
        self, step: object, spent: Amounts, at_ms: int | None, ok: bool, will_retry: bool = False
    ) -> Day | None:
        """Count an attempt. Returns the day that it surely counts on, if there is one."""
        asked = self.day
        self.move_to(at_ms)
        day = self.day
        first_day, earlier = self._steps.pop(step, (day, NOTHING))
        if not ok:
            self._steps[step] = (first_day, earlier.plus(spent))
        _add(self._run_totals, spent)
        if day is None or at_ms is None:
            return None
        self._days.note_charge(self._flow, at_ms)
        if first_day is day and day.start_ms < day.end_ms:
            _add(self._day_totals, spent)
            self._other_day = None
            return day
        # A step that spans midnight may be counted on either day, earlier attempts and all.
        day.perhaps = day.perhaps.plus(spent if asked is day else spent.plus(earlier))
        if first_day and first_day is not day:
            first_day.perhaps = first_day.perhaps.plus(spent)
        self._other_day = asked if will_retry else first_day
        return None

    def add_perhaps(self, spent: Amounts) -> None:
        """Spend that a right implementation may or may not have counted."""
        self._run_perhaps = self._run_perhaps.plus(spent)
        if self.day:
            self.day.perhaps = self.day.perhaps.plus(spent)

    def doubt(self, spent: Amounts, day: Day | None) -> None:
        """What `add` counted may have been lost after all."""
        _add(self._run_totals, NOTHING.minus(spent))
        self._run_perhaps = self._run_perhaps.plus(spent)
        if day:
            _add(day.totals_under(self._header), NOTHING.minus(spent))
            day.perhaps = day.perhaps.plus(spent)

    def span(self) -> Span:
        if not self.is_by_day:
            least = Amounts(*self._run_totals)
            most = least.plus(self._run_perhaps)
        elif self.day is None:  # With no times to go by, midnight may have passed.
            least, most = NOTHING, UNKNOWN
        else:
            spans = (day.span(self._header) for day in (self.day, self._other_day) if day)
            least, most = functools.reduce(Span.or_else, spans)
        return Span(Amounts(*map(math.floor, least)), Amounts(*map(math.ceil, most)))

    def exact_totals(self) -> list[int] | None:
        """The totals, if there is no doubt about them. Far cheaper than `span`."""
        if not self.is_by_day:
            return self._run_totals if self._run_perhaps is NOTHING else None
        day = self.day
        if day and not self._other_day and len(day.by_header) == 1 and not any(day.perhaps):
            return self._day_totals
        return None


def _add(totals: list[int], spent: Amounts) -> None:
    totals[0] += spent[0]
    totals[1] += spent[1]
    totals[2] += spent[2]
    totals[3] += spent[3]
