"""Clients that break `call.streams`."""

from .base import LimitedClients


class ClientCountsChatStreamsOnlyIfUsageWasAskedFor(LimitedClients):
    """Leaves `include_usage` to the caller, and books nothing for a chat stream without it."""

    breaks = "call.streams"
    also = ("call.routes", "call.no_usage")

    def _ask_for_usage(self, call):
        pass

    def _amount(self, call):
        unasked = call.api == "chat" and call.streamed and not call.wants_usage
        return 0 if unasked else super()._amount(call)
