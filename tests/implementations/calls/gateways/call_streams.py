"""Gateways that break `call.streams`."""

from .base import LimitedGateway


class GatewayFindsNoUsageInResponsesStreams(LimitedGateway):
    """Looks for usage at the top of an event, so a Responses stream, which nests it, is free."""

    breaks = "call.streams"
    also = ("call.routes", "call.cut_stream", "call.no_usage")

    def _amount(self, call):
        return 0 if call.api == "responses" and call.streamed else super()._amount(call)


class GatewayCountsOnlyAStreamsInput(LimitedGateway):
    """Books the input of a stream, and none of its output."""

    breaks = "call.streams"

    def _tokens(self, call):
        tokens = super()._tokens(call)
        return tokens._replace(output=0) if call.streamed else tokens
