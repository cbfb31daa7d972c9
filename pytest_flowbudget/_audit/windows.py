"""The totals that a run's gate goes by, as far as a journal tells them."""

import math
import re
from collections.abc import Hashable
from datetime import datetime, time, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from pytest_flowbudget._audit.envelope import as_spend
from pytest_flowbudget._values.amounts import Amounts, Limit
from pytest_flowbudget._values.entries import amounts_of, in_units, is_amount, spend_flaw
from pytest_flowbudget._values.headers import Reading, read_header

_LATEST_MS = 250_000_000_000_000
_MOST_DAYS = 20_000


class Budget:
    """A header, read once, with its limits in a form that is quick to compare."""

    def __init__(self, header: object, reading: Reading | None = None) -> None:
        self.header = header
        self.limit, self.flaw = reading or read_header(_as_meant(header))
        amounts = self.limit.amounts if self.limit else {}
        self.microdollars = amounts.get("dollars", math.inf)
        self.tokens = amounts.get("tokens", math.inf)
        self.wallclock_ms = amounts.get("wallclock", math.inf)
        self.by_day = self.limit is not None and self.limit.window == "day"
        self.key = repr(self.limit)


def _as_meant(header: object) -> object:
    """The contract leaves days, nulls and 1000.0 open, but a run under one has a plain meaning."""
    if not isinstance(header, dict):
        return header
    meant = {key: value for key, value in header.items() if value is not None}
    if days := re.fullmatch(r"([0-9]{1,9})d", str(meant.get("wallclock"))):
        meant["wallclock"] = f"{int(days[1]) * 24}h"
    if is_amount("tokens", meant.get("tokens")):
        meant["tokens"] = int(meant["tokens"])
    return meant or header


def envelope_budget(budget: Any) -> tuple[Budget | None, Amounts]:
    """The limit and the opening balance; limits that the contract lacks are left out."""
    if not isinstance(budget, dict):
        return None, Amounts()
    prior = as_spend(budget.get("prior_spend") or {})
    opening = Amounts() if spend_flaw(prior) else amounts_of(prior)
    dollars = as_spend({"dollars": budget.get("max_dollars")})["dollars"]
    given = {
        "dollars": ("dollars", dollars),
        "tokens": ("tokens", budget.get("max_tokens")),
        "wallclock": ("wallclock_ms", budget.get("max_wallclock_ms")),
    }
    amounts = {key: in_units(*pair) for key, pair in given.items() if is_amount(*pair)}
    limit = Limit(window="day" if budget.get("window") == "day" else "run").with_amounts(amounts)
    return Budget(budget, Reading(limit if amounts else None)), opening


class Day:
    """One flow's spend on one day. What the contract leaves open is in `perhaps`."""

    __slots__ = ("by_header", "end_ms", "perhaps", "start_ms")

    def __init__(self, start_ms: int, end_ms: int) -> None:
        self.start_ms, self.end_ms = start_ms, end_ms
        self.by_header: dict[str | None, list[int]] = {}
        self.perhaps = Amounts()

    def totals_under(self, header: str | None) -> list[int]:
        return self.by_header.get(header) or self.by_header.setdefault(header, [0, 0, 0, 0])

    def most(self) -> Amounts:
        return Amounts(*map(sum, zip(self.perhaps, *self.by_header.values(), strict=True)))


class Calendar:
    def __init__(self, zone: str | None) -> None:
        self._zone = ZoneInfo(zone) if zone else None
        self._days: dict[tuple[Hashable, int], Day] = {}
        self._bounds = (0, 0)

    def day(self, flow: Hashable, at_ms: object) -> Day | None:
        if not isinstance(at_ms, int | float) or not 0 <= at_ms < _LATEST_MS:
            return None
        if not self._bounds[0] <= at_ms < self._bounds[1]:
            moment = datetime.fromtimestamp(at_ms // 1000, self._zone)
            midnight = datetime.combine(moment, time(), self._zone)
            start, end = midnight.timestamp(), (midnight + timedelta(days=1)).timestamp()
            self._bounds = (int(start) * 1000, int(end) * 1000)
        key = (flow, self._bounds[0])
        if key not in self._days:
            if len(self._days) >= _MOST_DAYS:
                self._days = dict(list(self._days.items())[_MOST_DAYS // 2 :])
            self._days[key] = Day(*self._bounds)
        return self._days[key]
