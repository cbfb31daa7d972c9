"""Clients that break `call.bad_limit`."""

import math

from .base import LimitedClients


class ClientTakesZeroForNoLimit(LimitedClients):
    """Tests whether a limit was given by its truth, so zero means none."""

    breaks = "call.bad_limit"

    def _checked(self, cap):
        return super()._checked(cap or math.inf)
