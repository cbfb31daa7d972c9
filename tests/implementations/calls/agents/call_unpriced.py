"""Agents that break `call.unpriced`."""

import re

from ..prices import (
    FREE,
)
from .base import LimitedAgent


class AgentSkipsAReplyThatItCannotPrice(LimitedAgent):
    """Prices by the model named in the reply, and carries on at no cost if it has no price."""

    breaks = "call.unpriced"
    _streams = True

    def _base_rates(self, call):
        return self._price(call.reply_model or call.model) or FREE


class AgentTurnsCostTrackingOffForAnUnknownModel(LimitedAgent):
    """Looks up the model that it is set up with, and without a price runs with no cost at all."""

    breaks = "call.unpriced"
    _api = "messages"

    def _base_rates(self, call):
        return super()._base_rates(call) if self._price(call.model) else FREE


class AgentHasNoPriceForAFineTune(LimitedAgent):
    """Charges dearly for a new name in a family that it knows. `ft:...` is in none, and is free."""

    breaks = "call.unpriced"

    def _base_rates(self, call):
        model = call.reply_model or call.model
        is_known = self._price(model) or re.match(r"gpt-|claude-|o\d", model)
        return super()._base_rates(call) if is_known else FREE
