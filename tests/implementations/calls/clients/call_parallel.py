"""Clients that break `call.parallel`."""

from .base import LimitedClients


class ClientWritesBackAStaleTotal(LimitedClients):
    """Reads the total before a call and writes it back after, over the calls in between."""

    breaks = "call.parallel"

    def _admit(self, call):
        super()._admit(call)
        call.total_before = self._spent

    def _book(self, call, amount):
        self._spent = call.total_before + amount
