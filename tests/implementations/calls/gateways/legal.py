"""Gateways that are right, each in a way that the contract leaves open."""

import threading

from ..limiter import OverBudget, Reserving
from .base import LimitedGateway


class GatewayReservesTheWorstCase(Reserving, LimitedGateway):
    """Holds each call's worst case and refuses with an HTTP status, short of the limit."""

    legal = "stopping earlier because it reserves, with an HTTP status"
    features = {"hard_cap"}


class GatewayHasDoublePrices(LimitedGateway):
    """Its price table is twice the list prices."""

    legal = "a price table that differs by a factor of two"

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
