"""One run's standing against its limit."""

from typing import Any

from pytest_flowbudget.engine._attempt import Attempt
from pytest_flowbudget.engine._days import Day
from pytest_flowbudget.engine._header import HeaderLimit
from pytest_flowbudget.engine._journal import Booking
from pytest_flowbudget.engine._meter import Meter, Spend


class Account:
    """The totals of the window, and the step that took them past the limit."""

    def __init__(self, limit: HeaderLimit) -> None:
        self.is_daily = limit.window == "day"
        self._limit = limit
        self._meter = Meter(limit)
        self._totals = Spend()
        self._day: Day | None = None
        self._crossed_by: str | None = None

    @property
    def exceeded(self) -> bool:
        return self._meter.exceeded

    def charge(self, model: str | None, attempt: Attempt, wallclock_ms: int) -> Spend:
        """Price an attempt, and count it against the limit."""
        tokens = attempt.tokens_input or 0, attempt.tokens_output or 0
        cached = attempt.tokens_cache_read, attempt.tokens_cache_write
        cost = self._meter.charge(model, *tokens, *cached, wallclock_ms)
        return Spend(*tokens, cost, wallclock_ms)

    def add(self, step_id: str, booking: Booking) -> None:
        """Take in what the journal has stored for an attempt that was charged."""
        if self.is_daily:
            self.set_day(booking.day, booking.day_total)
        else:
            self._totals = self._totals.plus(booking.spend)
        if self.exceeded and self._crossed_by is None and any(booking.spend):
            self._crossed_by = step_id

    def restore(self, step_id: str, booking: Booking) -> None:
        """Count an attempt from before the run was resumed, at the cost that it had then."""
        self._meter.set_totals(self._totals.plus(booking.spend))
        self.add(step_id, booking)

    def set_day(self, day: Day, totals: Spend) -> None:
        """The day's totals come from the journal, since other runs add to them."""
        if day != self._day:
            self._day, self._crossed_by = day, None
        self._totals = totals
        self._meter.set_totals(totals)

    def refusal(self, header: object) -> dict[str, Any]:
        crosser = "earlier runs" if self._crossed_by is None else f"step {self._crossed_by!r}"
        return {
            "kind": "budget_exceeded",
            "message": f"{crosser} took the spend past the budget {header!r}",
            "step": self._crossed_by,
            "totals": self._totals.as_json(),
            "limit": self._limit.as_json(),
        }
