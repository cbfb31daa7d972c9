"""Agents that break `call.price`."""

from ..prices import (
    GPT,
    PRICES,
    undated,
)
from .base import LimitedAgent


class AgentHasHalfPrices(LimitedAgent):
    """Its price table is half the list prices."""

    breaks = "call.price"
    also = ("call.stops", "call.tiers")
    _api = "responses"

    def _rates(self, call):
        return super()._rates(call).times(0.5)


class AgentChargesAnUnknownModelAtGpt4oRates(LimitedAgent):
    """Has a short table of its own, and takes gpt-4o's rates for any model that is not in it."""

    breaks = "call.price"
    also = ("call.tiers",)

    def _base_rates(self, call):
        return PRICES.get(undated(call.model), PRICES[GPT])


class AgentPricesOutputAtTheInputRate(LimitedAgent):
    """Multiplies the total of tokens by one rate, which is the input's."""

    breaks = "call.price"
    also = ("call.stops", "call.adds_up", "call.tiers")
    _api = "messages"
    _streams = True

    def _base_rates(self, call):
        rates = super()._base_rates(call)
        return rates._replace(output=rates.fresh)
