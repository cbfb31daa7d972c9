"""Agents that break `call.streams`."""

from .base import AgentWithModes, LimitedAgent


class AgentKeepsAStreamsFirstCounts(LimitedAgent):
    """Takes a stream's usage from `message_start`, and so misses nearly all of the output."""

    breaks = "call.streams"
    also = ("call.stops", "call.adds_up", "call.cut_stream", "call.price")
    _api = "messages"
    _streams = True

    def _see(self, call, event):
        if event.get("type") != "message_delta":
            super()._see(call, event)
        call.output_is_final = bool(call.usage)


class AgentCountsNothingInItsStreamedMode(AgentWithModes):
    """Is right until streaming is turned on. Then it asks for no usage, and books zero."""

    breaks = "call.streams"
    also = ("call.stops", "call.adds_up", "call.price", "call.no_usage")

    def _ask_for_usage(self, call):
        pass

    def _amount(self, call):
        return 0 if call.streamed else super()._amount(call)
