"""Gateways that break `call.under`."""

from ..limiter import Reserving
from .base import LimitedGateway


class GatewayNeverReleasesAReservation(Reserving, LimitedGateway):
    """Keeps the worst case of every call that succeeded on hold, beside its real cost."""

    breaks = "call.under"
    also = ("call.counted_once",)

    def _release(self, call):
        if call.outcome != "complete":
            super()._release(call)
