"""Gateways that break `call.no_usage`."""

from .base import LimitedGateway


class GatewayChargesNothingWithoutUsage(LimitedGateway):
    """Books zero for a complete reply whose usage is missing or null."""

    breaks = "call.no_usage"

    def _final_amount(self, call):
        return 0 if call.outcome == "complete" and not call.usage else super()._final_amount(call)


class GatewayChargesNothingForNullUsage(LimitedGateway):
    """Estimates when a reply has no `usage` key, but reads a null one as all zeros."""

    breaks = "call.no_usage"

    def _final_amount(self, call):
        is_null = not call.streamed and any(each.get("usage", {}) is None for each in call.events)
        return 0 if is_null else super()._final_amount(call)


class GatewaysSecondPrefixChargesNothingWithoutUsage(LimitedGateway):
    """Only its own API falls back on an estimate."""

    breaks = "call.no_usage"
    _roots = ("/own", "/passthrough")

    def _final_amount(self, call):
        is_free = call.root == "/passthrough" and not call.streamed and not call.usage
        return 0 if is_free else super()._final_amount(call)


class GatewayChargesNothingForAMessagesStreamWithoutUsage(LimitedGateway):
    """Trusts that API's streams always to have it."""

    breaks = "call.no_usage"

    def _final_amount(self, call):
        is_free = call.api == "messages" and call.streamed and not call.usage
        return 0 if is_free else super()._final_amount(call)
