"""Pricing, adding and gating. Money is an integer of microdollars until an entry is written."""

from typing import Any, NamedTuple

from pytest_flowbudget.engine._header import HeaderLimit
from pytest_flowbudget.engine._prices import CACHE_PRICES, PRICES


def _rates(model: str) -> tuple[int, int, int, int]:
    """Input and output in microdollars; then, in hundredths of one, what a cached token saves."""
    input_rate, output_rate = PRICES[model]
    read, write = (round(100 * rate) for rate in CACHE_PRICES.get(model, [input_rate] * 2))
    return input_rate, output_rate, 100 * input_rate - read, 100 * input_rate - write


_RATES = {None: (0, 0, 0, 0)} | {model: _rates(model) for model in PRICES}
_NO_LIMIT = 2**64  # More than the journal can hold.


class Spend(NamedTuple):
    tokens_input: int = 0
    tokens_output: int = 0
    microdollars: int = 0
    wallclock_ms: int = 0

    def plus(self, other: "Spend") -> "Spend":
        return Spend(*map(sum, zip(self, other, strict=True)))

    def as_json(self) -> dict[str, Any]:
        return {
            "tokens_input": self.tokens_input,
            "tokens_output": self.tokens_output,
            "dollars": self.microdollars / 1_000_000,
            "wallclock_ms": self.wallclock_ms,
        }


class Meter:
    """What is left of a limit. Only a total above it is `exceeded`; one equal to it goes on."""

    __slots__ = (
        "_limit",
        "_has_wallclock_limit",
        "_microdollars_left",
        "_tokens_left",
        "_wallclock_ms_left",
        "exceeded",
    )

    def __init__(self, limit: HeaderLimit) -> None:
        self._limit = limit
        self._has_wallclock_limit = limit.wallclock_ms is not None
        self.set_totals(Spend())

    def set_totals(self, totals: Spend) -> None:
        limit, tokens = self._limit, totals.tokens_input + totals.tokens_output
        self._microdollars_left = _left(limit.microdollars, totals.microdollars)
        self._tokens_left = _left(limit.tokens, tokens)
        self._wallclock_ms_left = _left(limit.wallclock_ms, totals.wallclock_ms)
        lefts = (self._microdollars_left, self._tokens_left, self._wallclock_ms_left)
        self.exceeded = min(lefts) < 0

    def charge(
        self, model: str | None, tokens_in: int, tokens_out: int, read: int, written: int, ms: int
    ) -> int:
        """Add one attempt, and return its cost, rounded up to a microdollar."""
        input_rate, output_rate, read_saving, write_saving = _RATES[model]
        cost = (
            tokens_in * input_rate
            + tokens_out * output_rate
            - (read * read_saving + written * write_saving) // 100
        )
        dollars = self._microdollars_left = self._microdollars_left - cost
        tokens = self._tokens_left = self._tokens_left - tokens_in - tokens_out
        if dollars < 0 or tokens < 0:
            self.exceeded = True
        if self._has_wallclock_limit:  # The rare one, so the others do not pay for it.
            self._wallclock_ms_left -= ms
            self.exceeded |= self._wallclock_ms_left < 0
        return cost


def _left(limit: int | None, total: int) -> int:
    return _NO_LIMIT if limit is None else limit - total
