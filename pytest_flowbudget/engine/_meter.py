"""Pricing, adding and gating. Money is an integer of microdollars until an entry is written."""

import math
from typing import Any, NamedTuple

from pytest_flowbudget.engine._header import Limit
from pytest_flowbudget.engine._prices import PRICES

_RATES: dict[str | None, tuple[int, int]] = {None: (0, 0), **PRICES}  # type: ignore[dict-item]


class Spend(NamedTuple):
    tokens_input: int = 0
    tokens_output: int = 0
    microdollars: int = 0
    wallclock_ms: int = 0

    def as_json(self) -> dict[str, Any]:
        return {
            "tokens_input": self.tokens_input,
            "tokens_output": self.tokens_output,
            "dollars": self.microdollars / 1_000_000,
            "wallclock_ms": self.wallclock_ms,
        }


class Meter:
    """One window's totals against a limit."""

    def __init__(self, limit: Limit) -> None:
        self._max_microdollars = math.inf if limit.microdollars is None else limit.microdollars
        self._max_tokens = math.inf if limit.tokens is None else limit.tokens
        self._max_wallclock_ms = math.inf if limit.wallclock_ms is None else limit.wallclock_ms
        self.set_totals(Spend())

    def set_totals(self, totals: Spend) -> None:
        self._tokens_input, self._tokens_output, self._microdollars, self._wallclock_ms = totals

    def totals(self) -> Spend:
        return Spend(
            self._tokens_input, self._tokens_output, self._microdollars, self._wallclock_ms
        )

    def charge(self, model: str | None, tokens_in: int, tokens_out: int, wallclock_ms: int) -> int:
        """Add one attempt, and return its cost in microdollars."""
        input_rate, output_rate = _RATES[model]
        cost_microdollars = tokens_in * input_rate + tokens_out * output_rate
        self._tokens_input += tokens_in
        self._tokens_output += tokens_out
        self._microdollars += cost_microdollars
        self._wallclock_ms += wallclock_ms
        return cost_microdollars

    def exceeded(self) -> bool:
        """Only a total above its limit stops a run; one equal to it goes on."""
        return (
            self._microdollars > self._max_microdollars
            or self._tokens_input + self._tokens_output > self._max_tokens
            or self._wallclock_ms > self._max_wallclock_ms
        )
