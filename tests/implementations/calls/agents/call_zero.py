"""Agents that break `call.zero`."""

from ..limiter import CountingCalls
from .base import LimitedAgent


class AgentTakesZeroForNoLimit(LimitedAgent):
    """Its gate is `if limit and spent > limit`."""

    breaks = "call.zero"

    def _checked(self, cap):
        return cap and super()._checked(cap)

    def _refuses(self, call, hold):
        return bool(self._cap) and super()._refuses(call, hold)


class AgentTakesZeroCallsForItsDefault(CountingCalls, LimitedAgent):
    """Sets `max_turns or 10`, so a limit of zero allows ten calls."""

    breaks = "call.zero"

    def _checked(self, cap):
        return super()._checked(cap or 10)
