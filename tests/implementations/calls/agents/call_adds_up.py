"""Agents that break `call.adds_up`."""

from ..limiter import CountingCalls
from ..prices import (
    Tokens,
)
from .base import LimitedAgent, SummarizingAgent, TeamAgent
from .other_apis import GeminiAgent


class AgentCountsOnlyTheLatestInput(LimitedAgent):
    """Adds up the output, but takes the latest prompt for all of its input, as a context gauge."""

    breaks = "call.adds_up"
    also = ("call.stops", "call.price")
    _api = "responses"
    _last_input = 0

    def _settle(self, call):
        super()._settle(call)
        if call.usage:
            fresh = self._tokens(call).fresh
            latest = self._rates(call).cost(Tokens(fresh)) if self._in_dollars else fresh
            self._spent -= self._last_input
            self._last_input = latest


class AgentDoesNotCountItsSummaries(SummarizingAgent):
    """Its summarizer has a model client of its own, whose usage nobody books."""

    breaks = "call.adds_up"
    also = ("call.stops", "call.price")

    def _amount(self, call):
        return 0 if call.aside else super()._amount(call)


class AgentDoesNotCountItsSpeakerSelection(TeamAgent):
    """Adds up the usage on the speakers' messages. Choosing a speaker leaves no message."""

    breaks = "call.adds_up"
    also = ("call.stops", "call.price")

    def _amount(self, call):
        return 0 if call.aside else super()._amount(call)


class AgentRestartsItsTotalWhenItCompacts(LimitedAgent):
    """Keeps its total with the history, which it replaces every fifty turns."""

    breaks = "call.adds_up"

    def _before_turn(self, provider, history):
        if self._turn and self._turn % 50 == 0:
            self._shorten(history)
            self._spent = 0


class AgentCallLimitSkipsItsSummaries(CountingCalls, SummarizingAgent):
    """Its limit on model calls wraps the main loop's calls, and not the summarizer's."""

    breaks = "call.adds_up"
    also = ("call.stops",)
    _summary_every = 1

    def _amount(self, call):
        return 0 if call.aside else super()._amount(call)


class AgentGivesEachSubAgentTheWholeLimit(LimitedAgent):
    """When it delegates, each sub-agent works three turns under a fresh copy of the limit."""

    breaks = "call.adds_up"
    also = ("call.stops", "call.price")
    modes = {"alone": {}, "sub-agents": {"delegates": True}}

    def run_agent(self, limit, provider, delegates=False):
        run = self._new_run(limit, provider)
        run._delegates = delegates
        run._loop(provider)

    def _before_turn(self, provider, history):
        if self._delegates and self._turn % 3 == 0:
            self._raise_if_spent()
            self._shorten(history)
            self._spent = 0


class AgentOnGeminiLeavesOutThoughts(GeminiAgent):
    """Takes `candidatesTokenCount` for the output, though Gemini counts thinking beside it."""

    breaks = "call.adds_up"
    also = ("call.stops", "call.price")
    _output_counts = ("candidatesTokenCount",)
