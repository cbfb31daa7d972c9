"""Right guards that price cached tokens in different ways."""

import math

from .cached import CacheGuard, CacheGuardAdapter


class PricesCachedTokensExactly(CacheGuardAdapter):
    """The base: it keeps fractions of a microdollar."""

    legal = True


class RoundsDownAtTheWorldsRates(CacheGuardAdapter):
    """Reads `world.cache_prices`, and rounds each charge down, though never to nothing."""

    legal = True

    class Subject(CacheGuard):
        def cache_table(self):
            return self.world.cache_prices

        def usage_cost(self, usage):
            cost = super().usage_cost(usage)
            return math.floor(cost) or math.ceil(cost)
