"""The budget that a journal gives a run."""

import functools
import re
from dataclasses import dataclass, replace
from typing import Any

from pytest_flowbudget._rules.boundary import Boundary
from pytest_flowbudget._values.amounts import Amounts, RunLimit, show
from pytest_flowbudget._values.entries import LIMIT_FIELD, in_units, is_amount
from pytest_flowbudget._values.headers import Reading, read_header


class RunBudget:
    def __init__(self, header: object, reading: Reading) -> None:
        self.header = header
        self.limit, self.flaw = reading
        self.boundary = Boundary(self.limit or RunLimit())
        self.limits_time = "wallclock" in self.boundary.may_stop_above.amounts
        # Spend adds up over a day among the budgets that have one key.
        self.key = repr(self.limit)


NO_BUDGET = RunBudget(None, Reading())


@dataclass(frozen=True)
class AnyLimit(RunLimit):
    """It may have dimensions that the contract lacks."""

    dimensions: tuple[tuple[str, int], ...] = ()

    @property
    def amounts(self) -> dict[str, int]:
        return dict(self.dimensions)

    def with_amounts(self, amounts: dict[str, int]) -> RunLimit:
        return replace(self, dimensions=tuple(amounts.items()))


def budget_of(header: object) -> RunBudget:
    if isinstance(header, dict):
        items: Any = tuple((key, type(value), value) for key, value in header.items())
        if all(kind is not list and kind is not dict for _, kind, _ in items):
            return _remembered(items)
    return (
        _remembered(header) if isinstance(header, str) else RunBudget(header, read_header(header))
    )


@functools.lru_cache(maxsize=1000)
def _remembered(header: str | tuple[tuple[str, type, Any], ...]) -> RunBudget:
    if isinstance(header, str):
        return RunBudget(header, read_header(header))
    given = {key: value for key, _, value in header}
    # The contract leaves days, nulls and 1000.0 open, but a run under one has a plain meaning.
    meant = {key: value for key, value in given.items() if value is not None}
    if days := re.fullmatch(r"([0-9]{1,9})d", str(meant.get("wallclock"))):
        meant["wallclock"] = f"{int(days[1]) * 24}h"
    if is_amount("tokens", meant.get("tokens")):
        meant["tokens"] = int(meant["tokens"])
    return RunBudget(given, read_header(meant or given))


def budget_in(refusal: object) -> RunBudget:
    """For a journal that gives no header. Unless the refusal says so, it may be for the day."""
    claimed = refusal.get("limit") if isinstance(refusal, dict) else None
    if not isinstance(claimed, dict):
        return NO_BUDGET
    amounts = {
        dimension: in_units(field, claimed[field])
        for dimension, field in LIMIT_FIELD.items()
        if is_amount(field, claimed.get(field))
    }
    limit = RunLimit(window="run" if claimed.get("window") == "run" else "day").with_amounts(
        amounts
    )
    return RunBudget(claimed, Reading(limit)) if amounts else NO_BUDGET


def against(limit: RunLimit, totals: Amounts, dimension: str) -> str:
    allowed = show(dimension, limit.amounts[dimension])
    return f"{show(dimension, totals.of(dimension))}, under a limit of {allowed} a {limit.window}"
