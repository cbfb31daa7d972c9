"""Gateways that break `call.hard_cap`."""

from ..limiter import Reserving
from ..prices import Tokens
from .base import LimitedGateway


class GatewayReservesOnlyTheInput(Reserving, LimitedGateway):
    """Promises a hard cap, but holds nothing for the output."""

    breaks = "call.hard_cap"
    features = {"hard_cap"}

    def _worst_case(self, call):
        return Tokens(fresh=self._estimate(call).fresh)
