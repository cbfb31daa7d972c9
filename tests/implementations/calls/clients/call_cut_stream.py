"""Clients that break `call.cut_stream`."""

from .base import LimitedClients


class ClientForgetsAStreamThatTheCallerLeft(LimitedClients):
    """Books after its loop over the events, which a caller who leaves never lets it reach."""

    breaks = "call.cut_stream"
    _drains = False

    def _book_so_far(self, call):
        pass

    def _final_amount(self, call):
        return 0 if call.outcome == "left" else super()._final_amount(call)


class ClientChargesNothingForAStreamLeftBeforeItsUsage(LimitedClients):
    """Books what usage a stream had shown when the caller left, which for OpenAI is none."""

    breaks = "call.cut_stream"
    _drains = False

    def _final_amount(self, call):
        return 0 if call.outcome == "left" and not call.usage else super()._final_amount(call)
