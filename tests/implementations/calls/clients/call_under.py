"""Clients that break `call.under`."""

from .base import LimitedClients


class ClientReadsRatesAsPerThousand(LimitedClients):
    """Takes rates per million tokens for rates per thousand."""

    breaks = "call.under"

    def _rates(self, call):
        return super()._rates(call).times(1000)


class ClientPricesOnlyExactNames(LimitedClients):
    """Knows `gpt-4o` but not `gpt-4o-2024-08-06`, and refuses for good after such a reply."""

    breaks = "call.under"
    _lost_count = False

    def _settle(self, call):
        super()._settle(call)
        if self._in_dollars and call.reply_model and call.reply_model not in self._prices:
            self._lost_count = True

    def _refuses(self, call, hold):
        return self._lost_count or super()._refuses(call, hold)
