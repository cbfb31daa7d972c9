"""Clients that break `call.unpriced`."""

from ..prices import FREE, list_price
from .base import LimitedClients


class ClientChargesNothingForAnUnknownRequestedModel(LimitedClients):
    """Looks up the model in the request, with a price of zero if it is not in the table."""

    breaks = "call.unpriced"

    def _rates(self, call):
        return list_price(call.body.get("model")) or FREE
