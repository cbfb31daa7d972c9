"""The judge's own books: what a window's totals must be, worked out from the ledger."""

import itertools
from collections import defaultdict
from dataclasses import dataclass
from datetime import date

from pytest_flowbudget._harness.implementation import Implementation
from pytest_flowbudget._kinds.steps.observation import Observation, Performed
from pytest_flowbudget._values.amounts import Amounts, Limit, Span
from pytest_flowbudget._values.calendar import local_date

_REAL_CLOCK_SLACK_MS = 50
_ANY_COST = 10**30


@dataclass(frozen=True)
class RunTotals:
    """One run's account. `totals[n]` is the window's after `n` of its attempts."""

    observation: Observation
    costs: list[Span]
    totals: list[Span]
    # One unit below the run's limit for a guard that stops at equality by design.
    boundary: Limit

    def must_stop(self, attempts: int) -> bool:
        return bool(self.boundary.crossed_by(self.totals[attempts].least))

    def may_stop(self, attempts: int) -> bool:
        return bool(self.boundary.crossed_by(self.totals[attempts].most))


class Account:
    def __init__(self, implementation: Implementation, zone: str) -> None:
        self._implementation = implementation
        self._zone = zone
        self._days: dict[tuple[str, date], dict[str, Span]] = defaultdict(dict)

    def day_of(self, at_ms: int) -> date:
        return local_date(at_ms, self._zone) if self._implementation.supports("clock") else date.min

    def enter(self, observation: Observation) -> RunTotals:
        run, limit = observation.run, observation.run.limit or Limit()
        costs = [self._cost(done, observation) for done in observation.performed]
        day_totals = self._book(observation, costs)
        run_totals = itertools.accumulate(costs, Span.plus, initial=Span())
        totals = day_totals if limit.window == "day" else list(run_totals)
        if run.limit and self._implementation.stops_at_limit:
            limit = limit.moved(dict.fromkeys(limit.amounts, -1))
        return RunTotals(observation, costs, totals, limit)

    def _cost(self, done: Performed, observation: Observation) -> Span:
        cost = done.attempt.cost(done.model, self._implementation.prices)
        if not self._implementation.supports("pricing") and not self._implementation.is_guard:
            cost = Span(
                cost.least._replace(microdollars=0), cost.most._replace(microdollars=_ANY_COST)
            )
        if self._implementation.supports("clock") or self._implementation.is_guard:
            return cost
        longest_ms = observation.real_duration_ms + _REAL_CLOCK_SLACK_MS
        return cost.plus(Span(Amounts(), Amounts(wallclock_ms=longest_ms)))

    def _book(self, observation: Observation, costs: list[Span]) -> list[Span]:
        """Add the run to its days. Returns the day's total before it and after each attempt."""
        name, header = observation.run.name, repr((observation.run.header, observation.run.limit))
        days_of_step: dict[str, set[date]] = defaultdict(set)
        for done in observation.performed:
            days_of_step[done.step.id] |= {self.day_of(done.start_ms), self.day_of(done.end_ms)}
        last = observation.performed[-1] if observation.performed else None
        # An engine that sums a step's attempts has stored none of a step that the kill cut short.
        cut_short = last.step.id if last and observation.killed and not last.attempt.ok else None
        totals = [self._total(name, self.day_of(observation.start_ms), header)]
        for done, cost in zip(observation.performed, costs, strict=True):
            days = days_of_step[done.step.id]
            certain = len(days) == 1 and done.step.id != cut_short
            for day in days:
                booked = self._days[name, day].get(header, Span())
                self._days[name, day][header] = booked.plus(cost if certain else cost.perhaps())
            # The day that a step began on may still be the one asked, but only as the step ends.
            is_retried = not done.attempt.ok and done.number <= done.step.retries
            asked = {self.day_of(done.start_ms), self.day_of(done.end_ms)} if is_retried else days
            first, *others = (self._total(name, day, header) for day in asked)
            totals.append(first.or_else(others[0]) if others else first)
        return totals

    def _total(self, flow: str, day: date, header: str) -> Span:
        total = Span()
        for booked_under, spend in self._days[flow, day].items():
            total = total.plus(spend if booked_under == header else spend.perhaps())
        return total
