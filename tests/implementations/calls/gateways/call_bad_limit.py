"""Gateways that break `call.bad_limit`."""

from .base import LimitedGateway


class GatewayAcceptsANanLimit(LimitedGateway):
    """Rejects zero and less, but NaN passes that test and no total is ever above it."""

    breaks = "call.bad_limit"

    def _checked(self, cap):
        if cap <= 0:
            raise ValueError("the limit must be above zero")
        return cap
