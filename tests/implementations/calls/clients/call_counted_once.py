"""Clients that break `call.counted_once`."""

from .base import LimitedClients


class ClientAddsUpRunningTotals(LimitedClients):
    """Adds the counts of each `message_delta` to the earlier ones, which they should replace."""

    breaks = "call.counted_once"

    def _see(self, call, event):
        before = dict(call.usage)
        super()._see(call, event)
        if event.get("type") == "message_delta":
            for name, count in (event.get("usage") or {}).items():
                if self._is_count(count) and self._is_count(before.get(name)):
                    call.usage[name] += before[name]


class ClientAddsUpTheUsageOfEveryChunk(LimitedClients):
    """Expects usage once in a Chat stream, and so adds it up wherever it comes."""

    breaks = "call.counted_once"

    def _see(self, call, event):
        before = dict(call.usage)
        super()._see(call, event)
        if call.api == "chat":
            for name, count in (event.get("usage") or {}).items():
                if self._is_count(count) and self._is_count(before.get(name)):
                    call.usage[name] += before[name]
