"""Gateways that break `call.unpriced`."""

from ..prices import (
    FREE,
)
from .base import LimitedGateway


class GatewayChargesNothingForAnUnknownReplyModel(LimitedGateway):
    """Refuses a request for an unknown model, but prices by the reply's, and that may be free."""

    breaks = "call.unpriced"

    def _refuses(self, call, hold):
        unpriced = self._in_dollars and not self._price(call.model)
        return unpriced or super()._refuses(call, hold)

    def _base_rates(self, call):
        return self._price(call.reply_model or call.model) or FREE


class GatewayHasAFreeEndpointForAnUnpricedModel(LimitedGateway):
    """Serves only the models that it is set up with, and gives one with no price a cost of zero."""

    breaks = "call.unpriced"

    def _serves(self, root, call):
        return call.model in self._provider.models.values()

    def _base_rates(self, call):
        return self._price(call.model) or FREE


class GatewaysSecondPrefixTakesAnUnpricedModelForFree(LimitedGateway):
    """Only its own API falls back on the dearest rates."""

    breaks = "call.unpriced"
    _roots = ("/own", "/passthrough")

    def _base_rates(self, call):
        is_free = call.root == "/passthrough" and not call.streamed and not self._price(call.model)
        return FREE if is_free else super()._base_rates(call)


class GatewayStreamsAnUnpricedModelForFree(LimitedGateway):
    """Its streams are priced by other code, with no fallback."""

    breaks = "call.unpriced"

    def _base_rates(self, call):
        return FREE if call.streamed and not self._price(call.model) else super()._base_rates(call)
