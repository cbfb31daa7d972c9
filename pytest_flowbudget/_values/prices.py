"""The kit's own price table. The reference has another copy, so that a slip shows."""

import math
from collections.abc import Mapping
from decimal import Decimal
from fractions import Fraction

from pytest_flowbudget._values.text import brief

Prices = Mapping[str, tuple[Decimal, Decimal]]

STANDARD_PRICES: Prices = {
    "claude-sonnet-4-6": (Decimal(3), Decimal(15)),
    "claude-opus-4-7": (Decimal(5), Decimal(25)),
    "codex-medium": (Decimal(2), Decimal(8)),
    "codex-large": (Decimal(5), Decimal(20)),
}


class PriceTable:
    """Dollars per million tokens, which is also microdollars per token."""

    def __init__(self, prices: Prices = STANDARD_PRICES) -> None:
        self.prices = prices
        self.models = tuple(model for model, rates in prices.items() if min(rates) > 0)
        rates = {model: tuple(map(_simplest_fraction, pair)) for model, pair in prices.items()}
        # Any multiple of this many tokens costs whole microdollars.
        self.grain = math.lcm(*(rate.denominator for pair in rates.values() for rate in pair))
        self.rates_per_grain = {
            model: (int(pair[0] * self.grain), int(pair[1] * self.grain))
            for model, pair in rates.items()
        }

    def __contains__(self, model: object) -> bool:
        return model in self.rates_per_grain

    def cost_microdollars(self, model: str, tokens_in: int, tokens_out: int) -> tuple[int, int]:
        """The floor and the ceiling of the cost."""
        input_rate, output_rate = self.rates_per_grain[model]
        floor, rest = divmod(tokens_in * input_rate + tokens_out * output_rate, self.grain)
        return floor, floor + bool(rest)


def read_prices(declared: object) -> PriceTable:
    """Raises `ValueError` unless it is `{model: (input, output)}`."""
    shape = "{model: [input, output]}, in dollars per million tokens"
    if not isinstance(declared, Mapping):
        raise ValueError(f"must be {shape}, not {brief(declared)}")
    prices = {}
    for model, pair in declared.items():
        try:
            if not isinstance(model, str) or not isinstance(pair, list | tuple):
                raise TypeError
            input_rate, output_rate = map(_rate, pair)
        except (TypeError, ValueError):
            raise ValueError(f"must be {shape}, but has {brief(model)}: {brief(pair)}") from None
        prices[model] = (input_rate, output_rate)
    table = PriceTable(prices)
    if not table.models:
        raise ValueError("has no model whose two prices are above zero")
    return table


def _rate(value: str | float) -> Decimal:
    if isinstance(value, bool) or not 0 <= float(value) < 1e9:
        raise ValueError
    # Twelve digits drop the noise of a float such as 2.5e-06 * 1e6.
    return Decimal(f"{float(value):.12g}")


def _simplest_fraction(rate: Decimal) -> Fraction:
    return Fraction(rate).limit_denominator(10**7)
