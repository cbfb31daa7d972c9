"""Gateways that break `call.counted_once`."""

from .base import LimitedGateway


class GatewayChargesForFailedRequests(LimitedGateway):
    """Books a request's input and its most output when the provider answers 429 or 500."""

    breaks = "call.counted_once"
    also = ("call.under",)

    def _estimate(self, call):
        estimate = super()._estimate(call)
        return estimate._replace(output=call.max_output) if call.outcome == "failed" else estimate

    def _final_amount(self, call):
        return self._amount(call)
