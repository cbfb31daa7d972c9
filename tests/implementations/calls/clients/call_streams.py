"""Clients that break `call.streams`."""

from ..limiter import CountingCalls
from .base import LimitedClients


class ClientCountsChatStreamsOnlyIfUsageWasAskedFor(LimitedClients):
    """Leaves `include_usage` to the caller, and books nothing for a chat stream without it."""

    breaks = "call.streams"
    also = ("call.routes", "call.no_usage", "call.bad_usage", "call.cut_stream")

    def _ask_for_usage(self, call):
        pass

    def _amount(self, call):
        unasked = call.api == "chat" and call.streamed and not call.wants_usage
        return 0 if unasked else super()._amount(call)


class ClientLetsTheCallerTurnUsageOff(LimitedClients):
    """Asks for usage by `setdefault`, so a stream with `include_usage: false` is free."""

    breaks = "call.streams"

    def _ask_for_usage(self, call):
        if "include_usage" not in (call.body.get("stream_options") or {}):
            super()._ask_for_usage(call)

    def _amount(self, call):
        is_off = (call.body.get("stream_options") or {}).get("include_usage") is False
        return 0 if is_off else super()._amount(call)


class ClientCallLimitSkipsStreams(CountingCalls, LimitedClients):
    """Counts a call in its hook for a finished response, which a stream never fires."""

    breaks = "call.streams"
    also = ("call.routes", "call.cut_stream")

    def _amount(self, call):
        return 0 if call.streamed else super()._amount(call)
