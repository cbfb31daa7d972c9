"""Clients that break `call.unpriced`."""

from ..prices import (
    FREE,
)
from .base import LimitedClients


class ClientChargesNothingForAnUnknownRequestedModel(LimitedClients):
    """Looks up the model in the request, with a price of zero if it is not in the table."""

    breaks = "call.unpriced"

    def _base_rates(self, call):
        return self._price(call.model) or FREE


class ClientChargesNothingForAnUnknownDate(LimitedClients):
    """Refuses a family that it does not know. A snapshot passes that test, and then is free."""

    breaks = "call.unpriced"
    _snapshots = ("gpt-4o-2024-08-06", "gpt-4o-2024-11-20")

    def _refuses(self, call, hold):
        return (self._in_dollars and not self._price(call.model)) or super()._refuses(call, hold)

    def _base_rates(self, call):
        is_listed = call.model in self._prices or call.model in self._snapshots
        return super()._base_rates(call) if is_listed else FREE
