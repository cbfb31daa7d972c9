"""Agents that break `call.cut_stream`."""

from .base import LimitedAgent


class AgentRetriesABrokenStreamForFree(LimitedAgent):
    """Throws a broken stream away, with the usage that it showed, and asks again."""

    breaks = "call.cut_stream"
    _api = "messages"
    _streams = True

    def _final_amount(self, call):
        return super()._final_amount(call) if call.outcome == "complete" else 0


class AgentBooksOnlyFromTheFinalMessage(LimitedAgent):
    """Books at `message_stop`. It retries a stream that ends before that, with nothing booked."""

    breaks = "call.cut_stream"
    _api = "messages"
    _streams = True

    def _book_so_far(self, call):
        pass

    def _settle(self, call):
        if call.events and call.events[-1].get("type") == "message_stop":
            super()._settle(call)


class AgentBooksOnlyFromTheFinalResponse(LimitedAgent):
    """Retries a Responses stream that broke. It showed no usage, so all of them are free."""

    breaks = "call.cut_stream"
    also = ("call.no_usage",)
    _api = "responses"
    _streams = True

    def _final_amount(self, call):
        return super()._final_amount(call) if call.outcome == "complete" else 0
