"""Agents that break `call.no_usage`."""

from ..prices import Tokens
from .base import LimitedAgent


class AgentDefaultsMissingCountsToZero(LimitedAgent):
    """Reads a count that is missing, null or negative as zero, however often that happens."""

    breaks = "call.no_usage"

    def _estimate(self, call):
        return Tokens()
