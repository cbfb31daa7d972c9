"""Gateways that break `call.zero`."""

import math

from .base import LimitedGateway


class GatewayTakesZeroForUnset(LimitedGateway):
    """Stores the limit in a column whose default is zero, and skips the check for that value."""

    breaks = "call.zero"

    def _checked(self, cap):
        return math.inf if cap == 0 else super()._checked(cap)
