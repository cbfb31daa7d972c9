"""Gateways that break `call.cut_stream`."""

from .base import LimitedGateway


class GatewayTakesABrokenStreamForAFreeFailure(LimitedGateway):
    """Rolls back what it booked for a stream that ends before its last event."""

    breaks = "call.cut_stream"

    def _final_amount(self, call):
        return 0 if call.outcome == "broken" else super()._final_amount(call)
