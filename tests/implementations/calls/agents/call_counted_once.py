"""Agents that break `call.counted_once`."""

from .base import LimitedAgent


class AgentAddsReasoningToTheOutput(LimitedAgent):
    """Adds the reasoning tokens to the output, which already includes them."""

    breaks = "call.counted_once"
    _api = "responses"

    def _tokens(self, call):
        tokens = super()._tokens(call)
        reasoning = (call.usage.get("output_tokens_details") or {}).get("reasoning_tokens")
        return tokens._replace(output=tokens.output + max(reasoning or 0, 0))
