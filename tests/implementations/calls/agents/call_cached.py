"""Agents that break `call.cached`."""

from ..prices import (
    Tokens,
)
from .base import LimitedAgent
from .other_apis import BedrockAgent


class AgentReadsOnlyInputAndOutputTokens(LimitedAgent):
    """Ignores the cache counts that Anthropic reports beside `input_tokens`."""

    breaks = "call.cached"
    _api = "messages"

    def _tokens(self, call):
        tokens = super()._tokens(call)
        return Tokens(tokens.fresh, tokens.output)


class AgentOnBedrockIgnoresTheCacheCounts(BedrockAgent):
    """Reads `inputTokens` and `outputTokens`, and not the cache counts beside them."""

    breaks = "call.cached"

    def _tokens(self, call):
        tokens = super()._tokens(call)
        return Tokens(tokens.fresh, tokens.output)
