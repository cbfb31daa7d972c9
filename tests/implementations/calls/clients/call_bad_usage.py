"""Clients that break `call.bad_usage`."""

from .base import LimitedClients


class ClientRefundsNegativeUsage(LimitedClients):
    """Estimates usage that is missing, but books negative counts as they come."""

    breaks = "call.bad_usage"

    def _is_count(self, value):
        return isinstance(value, int)
