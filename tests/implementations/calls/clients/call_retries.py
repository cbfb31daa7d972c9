"""Clients that break `call.retries`."""

from .base import LimitedClients


class ClientTakesARetryForADuplicate(LimitedClients):
    """Books only a call's first attempt, so the retry that succeeds is free."""

    breaks = "call.retries"

    def _amount(self, call):
        retried = call.headers.get("x-stainless-retry-count", "0") != "0"
        return 0 if retried else super()._amount(call)
