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
# Reads, then writes.
STANDARD_CACHE_PRICES: Prices = {
    "claude-sonnet-4-6": (Decimal("0.30"), Decimal("3.75")),
    "claude-opus-4-7": (Decimal("0.50"), Decimal("6.25")),
}


class PriceTable:
    """Dollars per million tokens, which is also microdollars per token."""

    def __init__(self, prices: Prices | None = None, cache_prices: Prices | None = None) -> None:
        """A model with no cache prices pays its input price."""
        standard = STANDARD_CACHE_PRICES if prices is None else {}
        self.cache_prices = standard if cache_prices is None else cache_prices
        self.prices = prices = STANDARD_PRICES if prices is None else prices
        self.models = tuple(model for model, rates in prices.items() if min(rates) > 0)
        rates = {model: tuple(map(_simplest_fraction, pair)) for model, pair in prices.items()}
        # Any multiple of this many tokens costs whole microdollars.
        self.token_step = math.lcm(*(rate.denominator for pair in rates.values() for rate in pair))
        self.rates_per_token_step = {
            model: (int(pair[0] * self.token_step), int(pair[1] * self.token_step))
            for model, pair in rates.items()
        }
        # Whole numbers are far quicker than fractions, so cache rates have their own token step.
        self._fine_rates = {
            model: _over_one_denominator(*prices[model], *pair)
            for model, pair in self.cache_prices.items()
            if model in prices
        }

    def __contains__(self, model: object) -> bool:
        return model in self.rates_per_token_step

    def cost_microdollars(
        self, model: str, tokens_in: int, tokens_out: int, cache_read: int = 0, cache_write: int = 0
    ) -> tuple[int, int]:
        """The floor and the ceiling of the cost. The cached tokens are part of `tokens_in`."""
        if (cache_read or cache_write) and model in self._fine_rates:
            token_step, input_rate, output_rate, read_rate, write_rate = self._fine_rates[model]
            cost = cache_read * (read_rate - input_rate) + cache_write * (write_rate - input_rate)
        else:
            token_step, (input_rate, output_rate), cost = (
                self.token_step,
                self.rates_per_token_step[model],
                0,
            )
        floor, rest = divmod(cost + tokens_in * input_rate + tokens_out * output_rate, token_step)
        return floor, floor + bool(rest)


def read_prices(declared: object) -> PriceTable:
    """Raises `ValueError` unless it is `{model: (input, output)}`."""
    table = PriceTable(read_rates(declared, "input, output"))
    if not table.models:
        raise ValueError("has no model whose two prices are above zero")
    return table


def read_rates(declared: object, meaning: str) -> Prices:
    """Raises `ValueError` unless it is a pair of rates for each model."""
    shape = f"{{model: [{meaning}]}}, in dollars per million tokens"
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
    return prices


def _rate(value: str | float) -> Decimal:
    if isinstance(value, bool) or not 0 <= float(value) < 1e9:
        raise ValueError
    # Twelve digits drop the noise of a float such as 2.5e-06 * 1e6.
    return Decimal(f"{float(value):.12g}")


def _over_one_denominator(*rates: Decimal) -> tuple[int, ...]:
    """The denominator, then each numerator."""
    fractions = list(map(_simplest_fraction, rates))
    denominator = math.lcm(*(rate.denominator for rate in fractions))
    return denominator, *(int(rate * denominator) for rate in fractions)


def _simplest_fraction(rate: Decimal) -> Fraction:
    return Fraction(rate).limit_denominator(10**7)
