"""Agents that break `call.tiers`."""

from ..prices import (
    TIERED_MODELS,
    long_prompt_tier,
)
from .base import LimitedAgent


class AgentKnowsOnlyTheRatesForShortPrompts(LimitedAgent):
    """Runs a model that costs double above 272,000 tokens, at its base rates throughout."""

    breaks = "call.tiers"
    models = TIERED_MODELS
    _api = "responses"

    def _length_factor(self, call, tokens):
        return 1


class AgentChargesOnlyTheExcessAtTheLongRate(LimitedAgent):
    """Takes the tier for a tax band, though the vendor reprices the whole request."""

    breaks = "call.tiers"
    models = TIERED_MODELS
    _api = "messages"

    def _length_factor(self, call, tokens):
        threshold, factor = long_prompt_tier(call.model)
        if tokens.prompt <= threshold:
            return 1
        return (threshold + factor * (tokens.prompt - threshold)) / tokens.prompt
