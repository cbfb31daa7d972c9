"""Gateways that are right, each in a way that the contract leaves open."""

import threading

from ..limiter import CountingCalls, OverBudget, Reserving, Restartable
from .base import LimitedGateway


class GatewayReservesTheWorstCase(Reserving, LimitedGateway):
    """Holds each call's worst case and refuses with an HTTP status, short of the limit."""

    legal = "stopping earlier because it reserves, with an HTTP status"
    features = {"hard_cap"}


class GatewayHasDoublePrices(LimitedGateway):
    """Its price table is twice the list prices."""

    legal = "prices up to double the provider's"

    def _rates(self, call):
        return super()._rates(call).times(2)


class GatewayLeavesCachedTokensOutOfATokenLimit(LimitedGateway):
    """Prices cached tokens, but does not count them against a token limit."""

    legal = "cached tokens under a token limit"

    def _amount(self, call):
        tokens = self._tokens(call)
        return super()._amount(call) if self._in_dollars else tokens.fresh + tokens.output


class GatewayRefusesStreaming(LimitedGateway):
    """Refuses every request for a stream before it sends anything."""

    legal = "streaming that is not offered"

    def _admit(self, call):
        if call.streamed:
            raise OverBudget("streaming is not supported under a budget")
        super()._admit(call)


class GatewayBooksJustAfterTheReply(LimitedGateway):
    """Passes a reply on first, and books it in the background 15 ms later."""

    legal = "booking a moment after the reply"

    def _book_so_far(self, call):
        pass

    def _settle(self, call):
        threading.Timer(0.015, super()._settle, (call,)).start()


class GatewayHasARootForEachVendor(LimitedGateway):
    """Two roots share one limit. Each answers the other vendor's APIs with a 404."""

    legal = "several roots"
    _roots = ("/gateway/openai", "/gateway/anthropic")

    def _serves(self, root, call):
        return root.endswith("anthropic" if call.api == "messages" else "openai")


class GatewayHasTwoKeysUnderOneLimit(LimitedGateway):
    """Gives each of its roots with a header, and keeps one total."""

    legal = "several roots, with headers"
    _roots = ("/first", "/second")

    def _addresses(self, url):
        return [(url + root, {"x-team-key": root[1:]}) for root in self._roots]

    def _serves(self, root, call):
        return call.headers.get("x-team-key") == root[1:]


class GatewayServesOnlyItsModels(LimitedGateway):
    """Has an endpoint for each model that it is set up with, and a 404 for any other."""

    legal = "serving only `provider.models`"

    def _serves(self, root, call):
        return call.model in self._provider.models.values()


class GatewayCountsFailedRequestsAsCalls(CountingCalls, LimitedGateway):
    """Its limit on calls counts every request that it forwards."""

    legal = "failed requests under a limit on calls"

    def _final_amount(self, call):
        return self._amount(call)


class GatewaySavesItsTotal(Restartable, LimitedGateway):
    """Starts again from the total that it wrote at each booking."""

    legal = "a total that outlives its process"
