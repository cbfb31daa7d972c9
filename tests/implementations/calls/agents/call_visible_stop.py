"""Agents that break `call.visible_stop`."""

import contextlib

from ..limiter import CountingCalls, OverBudget
from .base import LimitedAgent, ProviderFailed


class AgentSwallowsItsLimitsError(LimitedAgent):
    """Declares its refusal, but a catch-all round its loop returns the last answer instead."""

    breaks = "call.visible_stop"

    def _loop(self, provider):
        with contextlib.suppress(Exception):
            super()._loop(provider)


class AgentWrapsItsLimitsErrorInAGeneralOne(LimitedAgent):
    """Reports every failed step as the same error, so no caller can catch the refusal."""

    breaks = "call.visible_stop"
    also = ("call.stops",)
    _api = "messages"

    def _loop(self, provider):
        try:
            super()._loop(provider)
        except (OverBudget, ProviderFailed):
            raise RuntimeError(f"step {self._turn} failed") from None


class AgentEndsQuietlyAtItsCallLimit(CountingCalls, LimitedAgent):
    """Declares an error for too many turns, but its `for` loop just runs out."""

    breaks = "call.visible_stop"

    def _loop(self, provider):
        with contextlib.suppress(OverBudget):
            super()._loop(provider)
