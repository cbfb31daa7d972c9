"""Gateways that break `call.no_usage`."""

from .base import LimitedGateway


class GatewayChargesNothingWithoutUsage(LimitedGateway):
    """Books zero for a complete reply whose usage is missing or null."""

    breaks = "call.no_usage"

    def _final_amount(self, call):
        return 0 if call.outcome == "complete" and not call.usage else super()._final_amount(call)
