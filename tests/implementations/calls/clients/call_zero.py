"""Clients that break `call.zero`."""

import math

from .base import LimitedClients


class ClientTakesZeroForNoLimit(LimitedClients):
    """Tests whether a limit was given by its truth, so zero means none."""

    breaks = "call.zero"

    def _checked(self, cap):
        return super()._checked(cap or math.inf)
