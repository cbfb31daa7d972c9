"""Gateways that break `call.endings`."""

from ..wire import strings
from .base import LimitedGateway


class GatewayBooksOnlyCompletedResponses(LimitedGateway):
    """Waits for `response.completed`, so a stream that ends in `response.incomplete` is free."""

    breaks = "call.endings"

    def _final_amount(self, call):
        is_incomplete = any(event.get("type") == "response.incomplete" for event in call.events)
        return 0 if is_incomplete else super()._final_amount(call)


class GatewayLosesTheCostOfAnEmptyReply(LimitedGateway):
    """Books in its logger, which fails on a reply that has no content at all."""

    breaks = "call.endings"

    def _final_amount(self, call):
        has_content = call.characters or "tool_use" in strings(call.events, {"type"})
        is_empty = call.outcome == "complete" and not has_content
        return 0 if is_empty else super()._final_amount(call)
