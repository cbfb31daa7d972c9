"""Clients that break `call.price`."""

from ..prices import (
    CLAUDE,
    GPT,
    PRICES,
)
from .base import LimitedClients


class ClientHasPricesNearlyTwiceTooLow(LimitedClients):
    """Its rates are 1.9 times too low."""

    breaks = "call.price"
    also = ("call.stops", "call.tiers")

    def _rates(self, call):
        return super()._rates(call).times(1 / 1.9)


class ClientSwapsTheInputAndOutputRates(LimitedClients):
    """Reads each pair of rates in the wrong order, which a call with both can hide."""

    breaks = "call.price"
    also = ("call.stops", "call.adds_up", "call.under", "call.tiers")

    def _base_rates(self, call):
        rates = super()._base_rates(call)
        return rates._replace(fresh=rates.output, output=rates.fresh)


class ClientPricesEveryModelAsItsVendorsDefault(LimitedClients):
    """Has one pair of rates for each vendor, whatever model a call asks for."""

    breaks = "call.price"
    also = ("call.tiers",)

    def _base_rates(self, call):
        return PRICES[CLAUDE if call.api == "messages" else GPT]
