"""Agents that break `call.under`."""

from ..limiter import OverBudget
from .base import LimitedAgent


class AgentReadsDollarsAsCents(LimitedAgent):
    """Compares a total in cents with a limit in dollars."""

    breaks = "call.under"

    def _rates(self, call):
        return super()._rates(call).times(100)


class AgentCannotPriceADatedName(LimitedAgent):
    """Looks up the reply's model by its exact name, and stops when that has no price."""

    breaks = "call.under"

    def _on_reply(self, call, reply):
        super()._on_reply(call, reply)
        if self._in_dollars and call.reply_model not in self._prices:
            raise OverBudget(f"{call.reply_model} has no price")
