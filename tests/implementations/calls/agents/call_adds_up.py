"""Agents that break `call.adds_up`."""

from ..prices import Tokens
from .base import LimitedAgent


class AgentCountsOnlyTheLatestInput(LimitedAgent):
    """Adds up the output, but takes the latest prompt for all of its input, as a context gauge."""

    breaks = "call.adds_up"
    also = ("call.stops",)
    _api = "responses"
    _last_input = 0

    def _settle(self, call):
        super()._settle(call)
        if call.usage:
            fresh = self._tokens(call).fresh
            latest = self._rates(call).cost(Tokens(fresh)) if self._in_dollars else fresh
            self._spent -= self._last_input
            self._last_input = latest
