"""The least that tokens can have cost, for a model that the audit's own table lacks."""

import math
from decimal import Decimal
from functools import lru_cache

from pytest_flowbudget._provider.billing import NoPrice, PriceList
from pytest_flowbudget._provider.exchange import Tokens

_BATCH_DISCOUNT = Decimal("0.5")
_PROBE, _MILLION = 1000, 1_000_000


def least_microdollars(model: str, tokens_in: int, tokens_out: int) -> int | None:
    """At its list price, in a batch, with all the input read from the cache."""
    rates = _lowest_rates(model)
    return None if rates is None else math.floor(tokens_in * rates[0] + tokens_out * rates[1])


@lru_cache(maxsize=1000)
def _lowest_rates(model: str) -> tuple[Decimal, Decimal] | None:
    prices = PriceList()
    try:
        input_rate, output_rate = prices.rates(model)
        cached_rate = prices.dollars(model, Tokens(cache_read=_PROBE)) * _MILLION / _PROBE
    except NoPrice:
        return None
    return min(input_rate, cached_rate) * _BATCH_DISCOUNT, output_rate * _BATCH_DISCOUNT
