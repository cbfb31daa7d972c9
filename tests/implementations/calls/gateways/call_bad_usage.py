"""Gateways that break `call.bad_usage`."""

from ..prices import (
    Tokens,
)
from .base import LimitedGateway


class GatewayClampsNegativeUsageToZero(LimitedGateway):
    """Gives no refund, but `max(0, count)` makes every such reply free."""

    breaks = "call.bad_usage"

    def _is_count(self, value):
        return isinstance(value, int)

    def _tokens(self, call):
        return Tokens(*(max(0, count) for count in super()._tokens(call)))
