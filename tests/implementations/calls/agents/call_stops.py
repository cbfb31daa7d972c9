"""Agents that break `call.stops`."""

from ..limiter import OverBudget
from .base import LimitedAgent


class AgentAsksForASummaryAfterTheLimit(LimitedAgent):
    """Sends one more request, for a closing summary, when the limit has stopped its loop."""

    breaks = "call.stops"

    def _ask(self, provider, history):
        try:
            return super()._ask(provider, history)
        except OverBudget:
            closing = {"role": "user", "content": "The budget is spent. Sum up your work."}
            self._send(provider, self._call([*history, closing]))
            raise
