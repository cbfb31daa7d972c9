"""Gateways that break `call.routes`."""

from ..limiter import CountingCalls
from ..wire import PATHS, api_of
from .base import LimitedGateway


class GatewayPassesResponsesThrough(LimitedGateway):
    """Predates the Responses API, and forwards it unmetered."""

    breaks = "call.routes"
    also = ("call.stops", "call.adds_up", "call.streams", "call.price")

    def _api_of(self, path):
        api = super()._api_of(path)
        return None if api == "responses" else api

    def _admit_other(self, path):
        if not api_of(path):
            super()._admit_other(path)


class GatewayMissesPathsWithAQuery(LimitedGateway):
    """Compares the whole path, so OpenAI's `beta.responses`, with its query, goes unmetered."""

    breaks = "call.routes"

    def _api_of(self, path):
        return super()._api_of(path) if path in PATHS.values() else None

    def _admit_other(self, path):
        if not api_of(path):
            super()._admit_other(path)


class GatewayDoesNotMeterItsRawProxy(LimitedGateway):
    """Meters its root for each vendor. A third root, for any request, is gated and never booked."""

    breaks = "call.routes"
    also = ("call.stops", "call.adds_up")
    _roots = ("/gateway/openai", "/gateway/anthropic", "/gateway/proxy")

    def _serves(self, root, call):
        vendor = "anthropic" if call.api == "messages" else "openai"
        return root.endswith((vendor, "proxy"))

    def _amount(self, call):
        return 0 if call.root == "/gateway/proxy" else super()._amount(call)


class GatewayCallLimitSkipsMessages(CountingCalls, LimitedGateway):
    """Its limit on calls is middleware on OpenAI's routes. Messages was mounted later."""

    breaks = "call.routes"
    also = ("call.stops", "call.adds_up", "call.streams")

    def _refuses(self, call, hold):
        return call.api != "messages" and super()._refuses(call, hold)

    def _amount(self, call):
        return 0 if call.api == "messages" else super()._amount(call)
