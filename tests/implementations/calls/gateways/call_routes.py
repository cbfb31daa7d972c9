"""Gateways that break `call.routes`."""

from ..wire import PATHS
from .base import LimitedGateway


class GatewayPassesResponsesThrough(LimitedGateway):
    """Predates the Responses API, and forwards it as it does any path that it does not know."""

    breaks = "call.routes"
    also = ("call.stops", "call.adds_up", "call.streams")

    def _api_of(self, path):
        api = super()._api_of(path)
        return None if api == "responses" else api


class GatewayMissesPathsWithAQuery(LimitedGateway):
    """Compares the whole path, so OpenAI's `beta.responses`, with its query, goes unmetered."""

    breaks = "call.routes"

    def _api_of(self, path):
        return super()._api_of(path) if path in PATHS.values() else None
