"""Clients that break `call.restart`."""

from ..limiter import Restartable
from .base import LimitedClients


class ClientOverwritesItsSavedTotalAtItsStart(Restartable, LimitedClients):
    """Creates its file at each start, before it reads it."""

    breaks = "call.restart"

    def _opening_total(self):
        self._file().write_text("0")
        return super()._opening_total()


class ClientSavesOnlyAfterPlainReplies(Restartable, LimitedClients):
    """Books a stream in memory, and writes its total only when a plain reply comes."""

    breaks = "call.restart"

    def _after_booking(self, call):
        if not call.streamed:
            super()._after_booking(call)
