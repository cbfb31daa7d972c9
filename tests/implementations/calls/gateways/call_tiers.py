"""Gateways that break `call.tiers`."""

from ..prices import (
    TIERED_MODELS,
)
from .base import LimitedGateway


class GatewayKnowsOnlyTheRatesForShortPrompts(LimitedGateway):
    """Serves models that cost more above a threshold, at their base rates throughout."""

    breaks = "call.tiers"
    models = TIERED_MODELS

    def _length_factor(self, call, tokens):
        return 1


class GatewayPricesPriorityOnlyOnChat(LimitedGateway):
    """Reads `service_tier` in its handler for Chat Completions, and in no other."""

    breaks = "call.tiers"

    def _service_factor(self, call):
        return super()._service_factor(call) if call.api == "chat" else 1
