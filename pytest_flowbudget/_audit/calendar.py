"""The days of an audit. Journals may span any number, so old ones are forgotten, never silently."""

import math
from datetime import datetime
from typing import Any

from pytest_flowbudget._audit.books import Books
from pytest_flowbudget._rules.days import DAY_MS, CalendarDays, DaySpend
from pytest_flowbudget._rules.window import UNKNOWN
from pytest_flowbudget._values.entries import is_number

MOST_DAYS = 60_000
# From 1973 to 5138. Today in seconds is below these, and in microseconds above.
EARLIEST_MS, LATEST_MS = 10**11, 10**14


class CannotGoOn(Exception):
    """Whoever knows the file and the line adds them."""


def usable_time(at_ms: Any) -> int | None:
    return int(at_ms) if is_number(at_ms) and 0 <= at_ms < LATEST_MS else None


def wrong_unit(at_ms: Any) -> str | None:
    """Smaller times are taken as they are: a test's clock may well start at zero."""
    if 10**9 <= at_ms < 10**10:
        return "seconds"
    return "microseconds or nanoseconds" if at_ms >= LATEST_MS else None


class Calendar(CalendarDays):
    def __init__(self, zone: str | None, books: Books) -> None:
        super().__init__(zone)
        self._books = books
        # The latest start of a day that was forgotten: one with a day limit, and any.
        self._lost_limit_ms = self._lost_ms = -math.inf

    def new_day(self, start_ms: int, end_ms: int) -> DaySpend:
        if len(self._days) >= MOST_DAYS:
            self._forget(start_ms)
        if start_ms <= self._lost_limit_ms:
            raise CannotGoOn(
                f"this entry goes back to a day that was forgotten, past the limit of "
                f"{MOST_DAYS:,} flows and days; put the entries in order of time"
            )
        day = DaySpend(start_ms, end_ms)
        if start_ms <= self._lost_ms:
            day.most = list(UNKNOWN)
        return day

    def date_of(self, day: DaySpend) -> str:
        return datetime.fromtimestamp(day.start_ms // 1000, self._zone).date().isoformat()

    def _forget(self, today_ms: int) -> None:
        for key, day in list(self._days.items()):
            if not day.by_header or day.end_ms < today_ms - DAY_MS:
                del self._days[key]
                self._books.close_day(day)
                self._lost_ms = max(self._lost_ms, day.start_ms)
                if day.by_header:
                    self._lost_limit_ms = max(self._lost_limit_ms, day.start_ms)
        if len(self._days) > MOST_DAYS * 0.9:
            raise CannotGoOn(
                f"too many flows have a day limit: the limit is {int(MOST_DAYS * 0.9):,} over any "
                "three days; audit fewer flows at a time"
            )
