"""Agents that break `call.bad_usage`."""

from .base import LimitedAgent


class AgentRefundsNegativeUsage(LimitedAgent):
    """Adds whatever integers the reply holds to its total."""

    breaks = "call.bad_usage"
    _api = "messages"

    def _is_count(self, value):
        return isinstance(value, int)
