"""Clients that break `call.hard_cap`."""

from ..limiter import Reserving
from .base import LimitedClients


class ClientChecksTheWorstCaseButHoldsNothing(Reserving, LimitedClients):
    """Checks that a call's worst case fits, but not beside the other calls in flight."""

    breaks = "call.hard_cap"
    features = {"hard_cap"}

    def _refuses(self, call, hold):
        return self._spent + hold > self._cap
