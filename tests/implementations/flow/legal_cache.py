"""Right engines that read, round and price cached tokens in different ways."""

import math

from ..cache_rates import OWN_CACHE_PRICES, CachePricing
from ..variations import OWN_PRICES
from .cached import CacheEngine
from .command import CommandEngine


class RoundsUpAndWritesTheCacheCounts(CacheEngine):
    """Has cache rates of its own, rounds each attempt up, and puts the counts in `spend`."""

    legal = True
    prices = OWN_PRICES
    cache_prices = OWN_CACHE_PRICES

    def cache_table(self):
        return self.cache_prices

    def cached_cost(self, usage):
        return math.ceil(super().cached_cost(usage))

    def completion_fields(self, attempt, spend):
        fields = super().completion_fields(attempt, spend)
        fields["spend"]["tokens_cache_read"] = attempt.tokens_cache_read
        fields["spend"]["tokens_cache_write"] = attempt.tokens_cache_write
        return fields


class HasOwnPricesAndNoCacheRates(CacheEngine):
    """Declares `prices` alone, so cached tokens pay the input rate."""

    legal = True
    prices = OWN_PRICES

    def cache_table(self):
        return {}


class ReadsCacheCountsFromACommand(CachePricing, CommandEngine):
    """Takes the cache counts from what the child process prints, and prices them."""

    legal = True
    features = {"cache"}

    def attempt_cost(self, attempt, tokens_input, tokens_output):
        return self.cached_cost(attempt) if attempt.model else 0
