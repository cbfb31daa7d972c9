"""Agents that break `call.cached`."""

from ..prices import Tokens
from .base import LimitedAgent


class AgentReadsOnlyInputAndOutputTokens(LimitedAgent):
    """Ignores the cache counts that Anthropic reports beside `input_tokens`."""

    breaks = "call.cached"
    _api = "messages"

    def _tokens(self, call):
        tokens = super()._tokens(call)
        return Tokens(tokens.fresh, tokens.output)
