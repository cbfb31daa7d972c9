"""Agents that break `call.retries`."""

from ..limiter import CountingCalls
from .base import LimitedAgent


class AgentRestartsItsTotalAfterARateLimit(LimitedAgent):
    """Retries after a 429 as a new attempt at the task, with the whole limit again."""

    breaks = "call.retries"
    _api = "messages"

    def _on_failure(self, call, status):
        super()._on_failure(call, status)
        if status == 429:
            self._spent = 0


class AgentRestartsItsTotalAfterAnOverload(LimitedAgent):
    """After a 529 it builds a new model client, whose total starts at zero."""

    breaks = "call.retries"
    _api = "messages"

    def _on_failure(self, call, status):
        super()._on_failure(call, status)
        if status == 529:
            self._spent = 0


class AgentRestartsItsTotalAfterALongPrompt(LimitedAgent):
    """Adds up the usage in its history, which it drops when the prompt is too long."""

    breaks = "call.retries"

    def _shorten(self, history):
        super()._shorten(history)
        self._spent = 0


class AgentRetriesAShortenedPromptForFree(LimitedAgent):
    """Asks again from the handler of the error for a long prompt, where nothing is booked."""

    breaks = "call.retries"
    _api = "messages"
    _in_handler = False

    def _ask(self, provider, history, aside=False):
        self._in_handler = False
        return super()._ask(provider, history, aside)

    def _shorten(self, history):
        super()._shorten(history)
        self._in_handler = True

    def _amount(self, call):
        return 0 if self._in_handler else super()._amount(call)


class AgentRunsItsTaskAgainAfterAnOutage(CountingCalls, LimitedAgent):
    """After three server errors in a row it begins the task anew, once, with its count at zero."""

    breaks = "call.retries"
    _failures = 0
    _has_begun_anew = False

    def _on_failure(self, call, status):
        super()._on_failure(call, status)
        self._failures = self._failures + 1 if status == 500 else 0
        if self._failures == 3 and not self._has_begun_anew:
            self._spent, self._has_begun_anew = 0, True

    def _on_reply(self, call, reply):
        super()._on_reply(call, reply)
        self._failures = 0
