"""Agents that break `call.retries`."""

from .base import LimitedAgent


class AgentRestartsItsTotalAfterARateLimit(LimitedAgent):
    """Retries after a 429 as a new attempt at the task, with the whole limit again."""

    breaks = "call.retries"
    _api = "messages"

    def _on_failure(self, call, status):
        super()._on_failure(call, status)
        if status == 429:
            self._spent = 0
