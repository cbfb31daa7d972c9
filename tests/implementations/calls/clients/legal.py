"""Clients that are right, each in a way that the contract leaves open."""

from ..limiter import OverBudget, Reserving
from ..prices import CLAUDE, GPT, PRICES, list_price
from .base import LimitedAsyncClients, LimitedClients


class ClientReservesTheWorstCase(Reserving, LimitedClients):
    """Holds each call's worst case, so it stops early and the bill never passes the limit."""

    legal = "stopping earlier because it reserves"
    features = {"hard_cap"}


class ClientChargesCachedTokensInFull(LimitedClients):
    """Has no cache rates, and prices all input at the input rate."""

    legal = "cached tokens at the full input rate"

    def _rates(self, call):
        rates = super()._rates(call)
        fresh = rates.fresh
        return rates._replace(cache_read=fresh, cache_write=fresh, cache_write_1h=fresh)


class ClientChargesATenthForAnUnknownModel(LimitedClients):
    """Prices a model that it does not know at a tenth of the default model's rates."""

    legal = "what an unpriced model is charged"

    def _rates(self, call):
        default = PRICES[CLAUDE if call.api == "messages" else GPT]
        return list_price(call.reply_model or call.body.get("model")) or default.times(0.1)


class ClientLetsCallsInFlightOvershoot(LimitedAsyncClients):
    """Async clients that reserve nothing, so calls that start together all go through."""

    legal = "an overshoot of the calls in flight"


class ClientRefusesTheResponsesApi(LimitedClients):
    """Refuses every call to the Responses API before it sends anything."""

    legal = "a route that is not offered"

    def _admit(self, call):
        if call.api == "responses":
            raise OverBudget("the Responses API is not supported under a budget")
        super()._admit(call)


class ClientRefusesForGoodAfterAnUnreadableReply(LimitedClients):
    """Sends nothing more after a reply whose usage it cannot read, or that it cannot price."""

    legal = "refusing for good after a reply that it cannot price or read"
    _lost_count = False

    def _settle(self, call):
        super()._settle(call)
        if call.outcome == "complete":
            name = "completion_tokens" if call.api == "chat" else "output_tokens"
            unpriced = self._in_dollars and not list_price(call.reply_model)
            self._lost_count |= unpriced or not self._is_count(call.usage.get(name))

    def _refuses(self, call, hold):
        return self._lost_count or super()._refuses(call, hold)
