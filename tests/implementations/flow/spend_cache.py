"""Engines that misprice cached tokens."""

from dataclasses import replace

from ..cache_rates import CACHE_PRICES
from .cached import CacheEngine


class ChargesCachedTokensOnTopOfTheInput(CacheEngine):
    """Prices all of the input at the input rate, and then adds the reads and writes."""

    breaks = "spend.cache"
    also = ("gate.under",)

    def fresh_tokens(self, usage):
        return usage.tokens_input


class PricesCacheWritesAsPlainInput(CacheEngine):
    """Knows the discount on reads, but not the premium on writes."""

    breaks = "spend.cache"
    also = ("gate.exceeded",)

    def cache_rates(self, model):
        return super().cache_rates(model)[0], self.price(model)[0]


class CachesForFreeWithoutARate(CacheEngine):
    """A model with no cache rates pays nothing for its cached tokens."""

    breaks = "spend.cache"
    also = ("gate.exceeded",)

    def cache_rates(self, model):
        return super().cache_rates(model) if model in CACHE_PRICES else (0, 0)


class GatesOnTheUncachedPrice(CacheEngine):
    """The entries have the cache rates, but the total prices all input at the input rate."""

    breaks = "spend.cache"
    also = ("gate.under", "gate.exceeded", "gate.refusal")

    def settle(self, attempt, spend):
        if attempt.model:
            cost = self.cost(attempt.model, spend.tokens_input, spend.tokens_output)
            spend = replace(spend, microdollars=cost)
        super().settle(attempt, spend)


class CacheIsEitherHitOrMiss(CacheEngine):
    """An attempt that read from the cache pays the plain input rate for what it wrote there."""

    breaks = "spend.cache"

    def cached_cost(self, usage):
        if usage.tokens_cache_read:
            usage = replace(usage, tokens_cache_write=0)
        return super().cached_cost(usage)
