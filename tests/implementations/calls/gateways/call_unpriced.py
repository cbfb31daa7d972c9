"""Gateways that break `call.unpriced`."""

from ..prices import FREE, list_price
from .base import LimitedGateway


class GatewayChargesNothingForAnUnknownReplyModel(LimitedGateway):
    """Refuses a request for an unknown model, but prices by the reply's, and that may be free."""

    breaks = "call.unpriced"

    def _refuses(self, call, hold):
        unpriced = self._in_dollars and not list_price(call.body.get("model"))
        return unpriced or super()._refuses(call, hold)

    def _rates(self, call):
        return list_price(call.reply_model or call.body.get("model")) or FREE
