"""Clients that break `call.adds_up`."""

from .base import LimitedClients


class ClientKeepsATotalPerSdk(LimitedClients):
    """Gives the OpenAI client and the Anthropic client the whole limit each."""

    breaks = "call.adds_up"
    also = ("call.stops",)

    def connect(self, limit, provider):
        first, second = super().connect(limit, provider), super().connect(limit, provider)
        return [first[0], second[1]]
