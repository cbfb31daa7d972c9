"""Gateways that break `call.under`."""

from ..limiter import Reserving
from ..prices import (
    DEAREST,
)
from .base import LimitedGateway


class GatewayNeverReleasesAReservation(Reserving, LimitedGateway):
    """Keeps the worst case of every call that succeeded on hold, beside its real cost."""

    breaks = "call.under"
    also = ("call.counted_once",)

    def _release(self, call):
        if call.outcome != "complete":
            super()._release(call)


class GatewayChargesADatedNameAsTheDearestModel(LimitedGateway):
    """Looks up the reply's model by its exact name, and assumes the worst of any other."""

    breaks = "call.under"

    def _base_rates(self, call):
        return self._prices.get(call.reply_model or call.model, DEAREST)
