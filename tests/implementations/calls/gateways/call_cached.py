"""Gateways that break `call.cached`."""

from .base import LimitedGateway


class GatewaySubtractsCacheReadsAndNeverPricesThem(LimitedGateway):
    """Takes OpenAI's cached tokens out of the input, and does not add them at their own rate."""

    breaks = "call.cached"

    def _rates(self, call):
        rates = super()._rates(call)
        return rates if call.api == "messages" else rates._replace(cache_read=0)


class GatewayForgetsCachedTokensInStreams(LimitedGateway):
    """Prices cached tokens in a plain reply, but takes only input and output from a stream."""

    breaks = "call.cached"
    also = ("call.streams",)

    def _tokens(self, call):
        tokens = super()._tokens(call)
        is_forgotten = call.streamed and call.api == "messages"
        return tokens._replace(cache_read=0, cache_write=0) if is_forgotten else tokens


class GatewaysSecondPrefixTakesCacheReadsForFree(LimitedGateway):
    """Its passthrough has a meter of its own, with no rate for cache reads."""

    breaks = "call.cached"
    _roots = ("/own", "/passthrough")

    def _tokens(self, call):
        tokens = super()._tokens(call)
        return tokens._replace(cache_read=0) if call.root == "/passthrough" else tokens
