"""Gateways that break `call.stops`."""

from .base import LimitedGateway


class GatewayStartsAfreshAfterARefusal(LimitedGateway):
    """Closes the session when it refuses, so that the next request opens one at zero."""

    breaks = "call.stops"
    also = ("call.parallel",)

    def _refuses(self, call, hold):
        over = super()._refuses(call, hold)
        if over:
            self._spent = 0
        return over
