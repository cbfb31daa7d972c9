"""Agents that break `call.cut_stream`."""

from .base import LimitedAgent


class AgentRetriesABrokenStreamForFree(LimitedAgent):
    """Throws a broken stream away, with the usage that it showed, and asks again."""

    breaks = "call.cut_stream"
    _api = "messages"
    _streams = True

    def _final_amount(self, call):
        return super()._final_amount(call) if call.outcome == "complete" else 0
