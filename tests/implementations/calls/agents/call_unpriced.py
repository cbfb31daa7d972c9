"""Agents that break `call.unpriced`."""

from ..prices import FREE, list_price
from .base import LimitedAgent


class AgentSkipsAReplyThatItCannotPrice(LimitedAgent):
    """Prices by the model named in the reply, and carries on at no cost if it has no price."""

    breaks = "call.unpriced"
    _streams = True

    def _rates(self, call):
        return list_price(call.reply_model or call.body["model"]) or FREE
