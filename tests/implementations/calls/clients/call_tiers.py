"""Clients that break `call.tiers`."""

from ..prices import (
    TIERED_MODELS,
    Tokens,
)
from .base import LimitedClients


class ClientIgnoresThePriorityTier(LimitedClients):
    """Charges standard rates whatever `service_tier` a call asks for."""

    breaks = "call.tiers"

    def _service_factor(self, call):
        return 1


class ClientLeavesCachedTokensOutOfThePromptsLength(LimitedClients):
    """Holds only the uncached input against the threshold, which a long conversation never is."""

    breaks = "call.tiers"
    models = TIERED_MODELS

    def _length_factor(self, call, tokens):
        return super()._length_factor(call, Tokens(tokens.fresh))
