"""Flow engines that break `window.mid_run`."""

from datetime import timedelta

from ..meter import Spend
from ..windows import UtcDays
from .engine import Engine


class RunKeepsItsFirstDay(Engine):
    """Gates a run that passes midnight on the old day's total plus all that it has spent."""

    breaks = "window.mid_run"
    shows_in_journal = True

    def begin(self):
        super().begin()
        self.opening_total = super().day_total()

    def day_total(self):
        return self.opening_total + self.run_total


class UngatedAfterMidnight(Engine):
    """Books to the right day, but stops gating once a run has passed midnight."""

    breaks = "window.mid_run"
    shows_in_journal = True

    def exceeded(self):
        rolled_over = self.day_of(self.now_ms()) != self.day_of(self.opened_ms)
        return not (rolled_over and self.limit.window == "day") and super().exceeded()


class FailedAttemptDoesNotTurnTheDay(Engine):
    """Looks at the date only between steps, so a retry after midnight is gated on both days."""

    breaks = "window.mid_run"

    def run_step(self, step):
        self.gated_day = self.day_of(self.now_ms())
        return super().run_step(step)

    def refuses(self, step, number):
        if number == 1 or self.limit.window != "day":
            return super().refuses(step, number)
        days = (total for day, total in self.day_totals.items() if day >= self.gated_day)
        return sum(days, Spend()).microdollars > self.limit.microdollars


class RunTurnsTheDayOnlyOnce(Engine):
    """Works out the next midnight when a run begins and never again, so it misses the second."""

    breaks = "window.mid_run"

    def day_total(self):
        first = min(self.day_of(self.now_ms()), self.day_of(self.opened_ms) + timedelta(days=1))
        days = (total for day, total in self.day_totals.items() if day >= first)
        return sum(days, Spend())


class UtcDateIsFixedWhenTheRunStarts(UtcDays, Engine):
    """Reads the UTC date once, so a run that passes midnight stays gated on the old day."""

    breaks = "window.mid_run"
    day_window = "utc"

    def day_total(self):
        today = self.day_of(self.opened_ms)
        return sum((total for day, total in self.day_totals.items() if day >= today), Spend())
