"""Clients that break `call.under`."""

from .base import LimitedClients


class ClientReadsRatesAsPerThousand(LimitedClients):
    """Takes rates per million tokens for rates per thousand."""

    breaks = "call.under"

    def _rates(self, call):
        return super()._rates(call).times(1000)
