"""Gateways that break `call.price`."""

from ..prices import (
    Rates,
)
from .base import LimitedGateway


class GatewayPricesSonnetAsHaiku(LimitedGateway):
    """Is right for OpenAI, but takes the first entry that starts with `claude` for any Claude."""

    breaks = "call.price"
    also = ("call.stops", "call.adds_up", "call.routes", "call.tiers")

    def _base_rates(self, call):
        haiku = Rates(1, 5, 0.1, 1.25, 2)
        return haiku if call.model.startswith("claude") else super()._base_rates(call)


class GatewayHasAnOutdatedOutputRate(LimitedGateway):
    """Its input rates are right, and its output rates are two thirds of today's."""

    breaks = "call.price"
    also = ("call.stops", "call.tiers")

    def _base_rates(self, call):
        rates = super()._base_rates(call)
        return rates._replace(output=rates.output * 2 / 3)


class GatewaysSecondPrefixChargesEveryModelAsItsDefault(LimitedGateway):
    """Its passthrough has one price for each API, whichever model is asked for."""

    breaks = "call.price"
    _roots = ("/own", "/passthrough")

    def _base_rates(self, call):
        if call.root != "/passthrough":
            return super()._base_rates(call)
        return self._price("claude-sonnet-4-6" if call.api == "messages" else "gpt-4o")
