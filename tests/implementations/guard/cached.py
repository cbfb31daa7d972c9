"""A correct guard that prices cached tokens, and its adapter."""

from ..cache_rates import CachePricing
from .guard import Guard, GuardAdapter, check_amounts


class CacheGuard(CachePricing, Guard):
    def check_usage(self, usage):
        super().check_usage(usage)
        check_amounts(usage.tokens_cache_read, usage.tokens_cache_write)

    def usage_cost(self, usage):
        return self.cached_cost(usage)


class CacheGuardAdapter(GuardAdapter):
    Subject = CacheGuard
    features = {"cache"}
