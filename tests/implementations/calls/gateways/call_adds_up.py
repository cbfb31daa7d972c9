"""Gateways that break `call.adds_up`."""

from .base import LimitedGateway


class GatewayTokenLimitCountsOnlyOutput(LimitedGateway):
    """Prices input and output, but under a token limit counts the output alone."""

    breaks = "call.adds_up"
    also = ("call.stops",)

    def _amount(self, call):
        return super()._amount(call) if self._in_dollars else self._tokens(call).output
