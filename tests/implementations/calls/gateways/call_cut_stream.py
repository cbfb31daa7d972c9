"""Gateways that break `call.cut_stream`."""

from .base import LimitedGateway


class GatewayTakesABrokenStreamForAFreeFailure(LimitedGateway):
    """Rolls back what it booked for a stream that ends before its last event."""

    breaks = "call.cut_stream"

    def _final_amount(self, call):
        return 0 if call.outcome == "broken" else super()._final_amount(call)


class GatewayHangsUpWithTheCallerAndBooksNothing(LimitedGateway):
    """Closes its own stream when the caller leaves, and so never sees OpenAI's usage."""

    breaks = "call.cut_stream"
    _drains = False

    def _final_amount(self, call):
        return 0 if call.outcome == "left" and not call.usage else super()._final_amount(call)
