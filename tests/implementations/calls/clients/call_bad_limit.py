"""Clients that break `call.bad_limit`."""

import math

from .base import LimitedClients


class ClientTakesANegativeLimitForNone(LimitedClients):
    """Rejects zero and NaN, but takes any negative limit for none."""

    breaks = "call.bad_limit"

    def _checked(self, cap):
        return math.inf if cap < 0 else super()._checked(cap)
