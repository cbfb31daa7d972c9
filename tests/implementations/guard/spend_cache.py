"""Guards that misprice cached tokens."""

from fractions import Fraction

from ..cache_rates import CACHE_PRICES
from .cached import CacheGuard, CacheGuardAdapter


class PaysForCacheWritesTwice(CacheGuardAdapter):
    """Takes only the reads out of the input, so a write pays the input rate and its own."""

    breaks = "spend.cache"
    also = ("gate.under",)

    class Subject(CacheGuard):
        def fresh_tokens(self, usage):
            return usage.tokens_input - usage.tokens_cache_read


class CutsCacheRatesToWholeMicrodollars(CacheGuardAdapter):
    """Keeps its rates as integers, which makes a read free."""

    breaks = "spend.cache"
    also = ("gate.exceeded",)

    class Subject(CacheGuard):
        def cache_rates(self, model):
            return tuple(map(int, super().cache_rates(model)))


class UsesSonnetsCacheRatesForOpus(CacheGuardAdapter):
    """Has one pair of cache rates for every Claude model."""

    breaks = "spend.cache"
    also = ("gate.exceeded",)

    class Subject(CacheGuard):
        def cache_table(self):
            return dict.fromkeys(CACHE_PRICES, CACHE_PRICES["claude-sonnet-4-6"])


class IgnoresWritesUnlessSomethingWasRead(CacheGuardAdapter):
    """Takes a call with no cache reads for an uncached one, so a first write has no premium."""

    breaks = "spend.cache"
    also = ("gate.exceeded",)

    class Subject(CacheGuard):
        def usage_cost(self, usage):
            if usage.tokens_cache_read:
                return super().usage_cost(usage)
            return self.cost(usage.model, usage.tokens_input, usage.tokens_output)


class AssumesEveryCacheIsATenth(CacheGuardAdapter):
    """A model with no cache rates pays a tenth of the input rate for reads."""

    breaks = "spend.cache"

    class Subject(CacheGuard):
        def cache_rates(self, model):
            read, write = super().cache_rates(model)
            return (read if model in self.cache_table() else Fraction(read, 10)), write
