"""Agents that break `call.streams`."""

from .base import LimitedAgent


class AgentKeepsAStreamsFirstCounts(LimitedAgent):
    """Takes a stream's usage from `message_start`, and so misses nearly all of the output."""

    breaks = "call.streams"
    also = ("call.stops", "call.adds_up", "call.cut_stream")
    _api = "messages"
    _streams = True

    def _see(self, call, event):
        if event.get("type") != "message_delta":
            super()._see(call, event)
        call.output_is_final = bool(call.usage)
