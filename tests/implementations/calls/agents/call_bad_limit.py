"""Agents that break `call.bad_limit`."""

import math

from .base import LimitedAgent


class AgentTakesANegativeLimitForNone(LimitedAgent):
    """Uses -1 for no limit, and so treats every negative limit as none."""

    breaks = "call.bad_limit"

    def _checked(self, cap):
        return math.inf if cap < 0 else super()._checked(cap)
