"""Agents that break `call.stops`."""

from ..limiter import CountingCalls, OverBudget
from ..prices import (
    Tokens,
)
from .base import LimitedAgent
from .other_apis import GeminiAgent


class AgentAsksForASummaryAfterTheLimit(LimitedAgent):
    """Sends one more request, for a closing summary, when the limit has stopped its loop."""

    breaks = "call.stops"

    def _ask(self, provider, history):
        try:
            return super()._ask(provider, history)
        except OverBudget:
            closing = {"role": "user", "content": "The budget is spent. Sum up your work."}
            self._send(provider, self._call([*history, closing]))
            raise


class AgentSendsTheTurnAfterASummaryWithNoGate(LimitedAgent):
    """Sums up its history after a long prompt, and takes that request's gate for the turn's too."""

    breaks = "call.stops"
    _is_long = False

    def _before_turn(self, provider, history):
        if self._is_long:
            self._ask_aside(provider, "Sum up the work so far.")

    def _ask(self, provider, history, aside=False):
        call = super()._ask(provider, history, aside)
        self._is_long = aside or self._tokens(call).prompt > 1000
        return call

    def _refuses(self, call, hold):
        return (call.aside or not self._is_long) and super()._refuses(call, hold)


class AgentChecksItsCallLimitOnlyBetweenTasks(CountingCalls, LimitedAgent):
    """Counts every call, but looks at the count only after an inner loop of 25 tool calls."""

    breaks = "call.stops"

    def _refuses(self, call, hold):
        return self._turn % 25 == 0 and super()._refuses(call, hold)


class AgentOnGeminiLooksForOpenAisUsage(GeminiAgent):
    """Its meter reads `usage`, which Gemini calls `usageMetadata`, and defaults to zero."""

    breaks = "call.stops"
    also = ("call.adds_up", "call.price", "call.no_usage")

    def _see(self, call, event):
        call.see(event)

    def _estimate(self, call):
        return Tokens()
