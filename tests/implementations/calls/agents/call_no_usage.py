"""Agents that break `call.no_usage`."""

from ..prices import (
    Tokens,
)
from .base import LimitedAgent


class AgentDefaultsMissingCountsToZero(LimitedAgent):
    """Reads a count that is missing, null or negative as zero, however often that happens."""

    breaks = "call.no_usage"
    also = ("call.bad_usage",)

    def _estimate(self, call):
        return Tokens()


class AgentSkipsAReplyWithoutUsage(LimitedAgent):
    """Books under `if response.usage`, and has no other branch."""

    breaks = "call.no_usage"
    _api = "responses"

    def _final_amount(self, call):
        return super()._final_amount(call) if call.usage else 0
