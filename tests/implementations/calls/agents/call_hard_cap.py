"""Agents that break `call.hard_cap`."""

from .base import LimitedAgent


class AgentReservesWhatTheLastCallCost(LimitedAgent):
    """Promises a hard cap, but expects each call to cost no more than the one before."""

    breaks = "call.hard_cap"
    features = {"hard_cap"}
    _last_cost = 0

    def _reserve(self, call):
        return self._last_cost

    def _settle(self, call):
        super()._settle(call)
        self._last_cost = call.booked or self._last_cost
