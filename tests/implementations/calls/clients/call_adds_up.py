"""Clients that break `call.adds_up`."""

import math

from .base import LimitedClients


class ClientKeepsATotalPerSdk(LimitedClients):
    """Gives the OpenAI client and the Anthropic client the whole limit each."""

    breaks = "call.adds_up"
    also = ("call.stops",)

    def connect(self, limit, provider):
        first, second = super().connect(limit, provider), super().connect(limit, provider)
        return [first[0], second[1]]


class ClientKeepsItsTotalInWholeCents(LimitedClients):
    """Truncates each call's cost to cents, so that cheap calls are free."""

    breaks = "call.adds_up"
    also = ("call.stops", "call.price")

    def _amount(self, call):
        amount = super()._amount(call)
        return math.floor(amount * 100) / 100 if self._in_dollars else amount
