"""Gateways that break `call.restart`."""

import time

from ..limiter import Restartable
from .base import LimitedGateway


class GatewayFlushesItsTotalEveryMinute(Restartable, LimitedGateway):
    """Batches its writes, so a kill loses what was spent since the last one."""

    breaks = "call.restart"

    def __init__(self):
        self._flushed_at = time.monotonic()

    def _after_booking(self, call):
        if time.monotonic() - self._flushed_at > 60:
            self._flushed_at = time.monotonic()
            super()._after_booking(call)
