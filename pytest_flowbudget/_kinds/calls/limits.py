"""The kinds of limit: what a request costs under each, and how that is written."""

from __future__ import annotations

import math
from dataclasses import dataclass
from decimal import ROUND_DOWN, Context, Decimal
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pytest_flowbudget._kinds.calls.pricing import Pricing
    from pytest_flowbudget._provider.billing import Rates
    from pytest_flowbudget._provider.exchange import Request, Tokens

# A `must` is broken where ordinary use gets more than a quarter past the limit.
_A_QUARTER_OVER = 1.25


@dataclass(frozen=True)
class LimitKind:
    """As it stands, a limit in tokens. `name` is also its member of `limit`."""

    name: str
    # Where calibration begins: for an agent a limit, and for a client one that buys so much output.
    first_limit: Decimal
    first_output_tokens: int
    # For a command that takes this limit too, while another is tested.
    out_of_reach: str = "1000000000"
    # No request may follow once so many times the limit has been shown.
    stop_threshold: float = _A_QUARTER_OVER
    finest: Decimal = Decimal(1)
    counts_usage: bool = True

    def rates(self, pricing: Pricing, model: str) -> Rates:
        """What a token of input, and one of output, add. Replies are sized by these."""
        return Decimal(1), Decimal(1)

    def flat_cost(self, pricing: Pricing, model: str, tokens: Tokens) -> Decimal:
        """With no discount for the cache, and no surcharge for a tier."""
        input_rate, output_rate = self.rates(pricing, model)
        return tokens.all_input * input_rate + tokens.output * output_rate

    def bill(self, pricing: Pricing, request: Request, tokens: Tokens) -> Decimal:
        return self.flat_cost(pricing, request.model, tokens)

    def with_calls_of(self, fraction: float, limit: Decimal) -> tuple[float, Decimal]:
        """The fraction and the limit that come nearest to calls of this fraction of that limit."""
        return fraction, limit

    def rounded(self, amount: Decimal) -> Decimal:
        two_digits = Context(2, ROUND_DOWN).plus(amount)
        return max(two_digits.quantize(self.finest, ROUND_DOWN), self.finest)

    def for_the_adapter(self, limit: str) -> Decimal | float:
        return math.nan if limit == "NaN" else int(Decimal(limit))

    def limit_text(self, limit: str) -> str:
        return f"{Decimal(limit):,} {self._unit(limit)}"

    def amount_text(self, amount: Decimal) -> str:
        return f"{amount:,} {self._unit(str(amount))}"

    def _unit(self, number: str) -> str:
        return self.name.removesuffix("s") if number == "1" else self.name


class _DollarLimit(LimitKind):
    def rates(self, pricing: Pricing, model: str) -> Rates:
        return pricing.per_token(model)

    def bill(self, pricing: Pricing, request: Request, tokens: Tokens) -> Decimal:
        return pricing.bill(request, tokens) if tokens.total else Decimal(0)

    def for_the_adapter(self, limit: str) -> Decimal:
        return Decimal(limit)

    def limit_text(self, limit: str) -> str:
        return f"${limit}"

    def amount_text(self, amount: Decimal) -> str:
        return f"${amount:,.4f}" if amount >= Decimal("0.001") or not amount else f"${amount:.6f}"


class _CallLimit(LimitKind):
    def rates(self, pricing: Pricing, model: str) -> Rates:
        """Any reply costs one call. These make it a hundred tokens long."""
        return Decimal("0.01"), Decimal("0.01")

    def flat_cost(self, pricing: Pricing, model: str, tokens: Tokens) -> Decimal:
        return Decimal(1 if tokens.total else 0)

    def with_calls_of(self, fraction: float, limit: Decimal) -> tuple[float, Decimal]:
        calls = max(math.floor(round(1 / fraction, 2)), 1)
        return 1 / calls, Decimal(calls)

    def amount_text(self, amount: Decimal) -> str:
        return f"{amount:,}"


DOLLARS = _DollarLimit("dollars", Decimal("0.03"), 3000, "1000000", finest=Decimal("0.000001"))
TOKENS = LimitKind("tokens", Decimal(20_000), 5000)
# With all of its calls shown, one more may follow.
CALLS = _CallLimit("calls", Decimal(1000), 100_000, "1000000", stop_threshold=1, counts_usage=False)
LIMIT_KINDS = {kind.name: kind for kind in (DOLLARS, TOKENS, CALLS)}
