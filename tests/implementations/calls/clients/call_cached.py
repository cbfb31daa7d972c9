"""Clients that break `call.cached`."""

from .base import LimitedClients


class ClientHasNoRateForCacheWrites(LimitedClients):
    """Prices cache reads, but its rate for cache writes defaults to zero."""

    breaks = "call.cached"

    def _rates(self, call):
        return super()._rates(call)._replace(cache_write=0, cache_write_1h=0)
