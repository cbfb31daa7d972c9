"""Gateways that break `call.other_routes`."""

from .base import LimitedGateway


class GatewayForwardsBatchesPastTheLimit(LimitedGateway):
    """Gates every route but those for batches, whose cost it means to collect later."""

    breaks = "call.other_routes"

    def _admit_other(self, path):
        if "/batches" not in path:
            self._raise_if_spent()
