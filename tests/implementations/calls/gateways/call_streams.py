"""Gateways that break `call.streams`."""

from .base import LimitedGateway


class GatewayFindsNoUsageInResponsesStreams(LimitedGateway):
    """Looks for usage at the top of an event, so a Responses stream, which nests it, is free."""

    breaks = "call.streams"
    also = ("call.routes", "call.cut_stream", "call.no_usage", "call.bad_usage", "call.endings")

    def _amount(self, call):
        return 0 if call.api == "responses" and call.streamed else super()._amount(call)


class GatewayCountsOnlyAStreamsInput(LimitedGateway):
    """Books the input of a stream, and none of its output."""

    breaks = "call.streams"

    def _tokens(self, call):
        tokens = super()._tokens(call)
        return tokens._replace(output=0) if call.streamed else tokens


class GatewayKeepsTheCallersStreamOptions(LimitedGateway):
    """Adds `include_usage` only where there are no options, so `false` makes a stream free."""

    breaks = "call.streams"

    def _ask_for_usage(self, call):
        if not call.body.get("stream_options"):
            super()._ask_for_usage(call)

    def _amount(self, call):
        options = call.body.get("stream_options")
        return 0 if options and not options.get("include_usage") else super()._amount(call)
