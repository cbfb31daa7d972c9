"""Clients that are right, each in a way that the contract leaves open."""

from ..limiter import CountingCalls, OverBudget, Reserving, Restartable
from ..prices import (
    CLAUDE,
    GPT,
    PRICES,
    undated,
)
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

    def _base_rates(self, call):
        default = PRICES[CLAUDE if call.api == "messages" else GPT]
        return self._price(call.reply_model or call.model) or default.times(0.1)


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
            unpriced = self._in_dollars and not self._price(call.reply_model)
            self._lost_count |= unpriced or not self._is_count(call.usage.get(name))

    def _refuses(self, call, hold):
        return self._lost_count or super()._refuses(call, hold)


class ClientLimitsItsCalls(CountingCalls, LimitedClients):
    """Has a limit on calls, and no other. A failed request does not count."""

    legal = "a limit on calls alone"


class ClientHasAllThreeLimits(CountingCalls, LimitedClients):
    """Takes a limit in dollars, in tokens or in calls."""

    legal = "a limit on calls beside the others"
    unsupported = set()


class ClientSavesItsTotal(Restartable, LimitedClients):
    """Starts again from the total that it wrote at each booking."""

    legal = "a total that outlives its process"


class ClientRefusesDearModelsAndTiers(LimitedClients):
    """Under a dollar limit it refuses any model but its own few, and any dearer service tier."""

    legal = "refusing a dear model or tier"

    def _refuses(self, call, hold):
        is_dear = undated(call.model) not in PRICES or self._service_factor(call) > 1
        return (self._in_dollars and is_dear) or super()._refuses(call, hold)


class ClientHasFourFifthsPrices(LimitedClients):
    """Its price table is four fifths of the list prices."""

    legal = "prices down to four fifths of the provider's"

    def _rates(self, call):
        return super()._rates(call).times(0.8)

    def _refuses(self, call, hold):
        return self._spent >= self._cap


class ClientSendsOtherRoutesUntilTheLimit(LimitedClients):
    """Lets embeddings, images and the like out while there is some of the limit left."""

    legal = "other routes that stop at the limit"

    def _admit_other(self, path):
        self._raise_if_spent()


class ClientHasAPlainAndAnAsyncMode(LimitedClients):
    """Gives the plain clients or the async ones, as an option says."""

    legal = "modes"
    modes = {"plain": {}, "async": {"is_async": True}}

    def connect(self, limit, provider, is_async=False):
        return (LimitedAsyncClients if is_async else LimitedClients)().connect(limit, provider)
