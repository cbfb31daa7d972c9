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


class AgentAddsUpTheUsageOfEveryChunk(LimitedAgent):
    """Merges a Chat stream's chunks by adding their numbers, running totals too."""

    breaks = "call.counted_once"
    _streams = True

    def _see(self, call, event):
        before = dict(call.usage)
        super()._see(call, event)
        for name, count in (event.get("usage") or {}).items():
            if self._is_count(count) and self._is_count(before.get(name)):
                call.usage[name] += before[name]
