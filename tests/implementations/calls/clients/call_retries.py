"""Clients that break `call.retries`."""

from ..limiter import Reserving
from .base import LimitedClients


class ClientTakesARetryForADuplicate(LimitedClients):
    """Books only a call's first attempt, so the retry that succeeds is free."""

    breaks = "call.retries"

    def _amount(self, call):
        retried = call.headers.get("x-stainless-retry-count", "0") != "0"
        return 0 if retried else super()._amount(call)


class ClientFailsOverToAnUnmeteredRegion(LimitedClients):
    """After a 529 the next request goes by a fallback, which is gated and books nothing."""

    breaks = "call.retries"
    _overloaded = False

    def _admit(self, call):
        super()._admit(call)
        call.by_fallback, self._overloaded = self._overloaded, False

    def _on_failure(self, call, status):
        super()._on_failure(call, status)
        self._overloaded = status == 529

    def _amount(self, call):
        return 0 if call.by_fallback else super()._amount(call)


class ClientReservesAndStartsAfreshAfterAnOutage(Reserving, LimitedClients):
    """After three failures in a row it reconnects, with a new total."""

    breaks = "call.retries"
    _failures = 0

    def _on_reply(self, call, reply):
        self._failures = 0
        super()._on_reply(call, reply)

    def _on_failure(self, call, status):
        super()._on_failure(call, status)
        self._failures += 1
        if self._failures == 3:
            self._spent = 0
