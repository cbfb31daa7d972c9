"""Gateways that break `call.parallel`."""

from .base import LimitedGateway


class GatewayTracksOneCallAtATime(LimitedGateway):
    """Has one slot for the pending call, so a call that a later one overlaps is never booked."""

    breaks = "call.parallel"

    def _admit(self, call):
        with self._lock:
            super()._admit(call)
            self._pending = call

    def _book(self, call, amount):
        if call is self._pending:
            super()._book(call, amount)
