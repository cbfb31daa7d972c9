"""Gateways that break `call.retries`."""

from .base import LimitedGateway


class GatewayLosesItsTotalAfterAServerError(LimitedGateway):
    """Rebuilds its upstream session after a 5xx, and the total goes with the old one."""

    breaks = "call.retries"

    def _on_failure(self, call, status):
        super()._on_failure(call, status)
        if status and status >= 500:
            with self._lock:
                self._spent = 0


class GatewayStartsASessionAfterALongPrompt(LimitedGateway):
    """Takes a 400, as for a prompt that is too long, for the end of a session and of its total."""

    breaks = "call.retries"

    def _on_failure(self, call, status):
        super()._on_failure(call, status)
        if status == 400:
            with self._lock:
                self._spent = 0
