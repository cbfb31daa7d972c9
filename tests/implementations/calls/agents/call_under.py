"""Agents that break `call.under`."""

from .base import LimitedAgent


class AgentReadsDollarsAsCents(LimitedAgent):
    """Compares a total in cents with a limit in dollars."""

    breaks = "call.under"

    def _rates(self, call):
        return super()._rates(call).times(100)
