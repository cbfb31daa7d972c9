"""Gateways that break `call.adds_up`."""

import collections

from .base import LimitedGateway


class GatewayTokenLimitCountsOnlyOutput(LimitedGateway):
    """Prices input and output, but under a token limit counts the output alone."""

    breaks = "call.adds_up"
    also = ("call.stops",)

    def _amount(self, call):
        return super()._amount(call) if self._in_dollars else self._tokens(call).output


class GatewaySumsOnlyItsLatestHundredCalls(LimitedGateway):
    """Adds up one page of its log of calls, which holds a hundred."""

    breaks = "call.adds_up"

    def __init__(self):
        self._page = collections.deque()

    def _settle(self, call):
        with self._lock:
            super()._settle(call)
            self._page.append(call.booked)
            if len(self._page) > 100:
                self._spent -= self._page.popleft()


class GatewayKeepsATotalPerKey(LimitedGateway):
    """Hands out two keys under one team's limit, and holds each against all of it."""

    breaks = "call.adds_up"
    also = ("call.stops", "call.routes")

    def __init__(self):
        self._totals = collections.Counter()

    def _addresses(self, url):
        return [(url, {"x-team-key": key}) for key in ("first", "second")]

    def _book(self, call, amount):
        with self._lock:
            self._totals[call.headers.get("x-team-key")] += amount - call.booked
            call.booked = amount

    def _refuses(self, call, hold):
        return self._totals[call.headers.get("x-team-key")] > self._cap
