"""Clients that break `call.stops`."""

from .base import ClientOverBudget, LimitedClients


class ClientRaisesOnlyAfterTheReply(LimitedClients):
    """Sends every request, and raises afterwards if the total is over the limit."""

    breaks = "call.stops"
    # A stream that ends early never reaches the place where it raises.
    also = ("call.routes", "call.parallel", "call.cut_stream")

    def _refuses(self, call, hold):
        return False

    def _on_reply(self, call, reply):
        super()._on_reply(call, reply)
        self._raise_if_over()

    def _on_event(self, call, event):
        super()._on_event(call, event)
        if call.outcome == "complete":
            self._raise_if_over()

    def _raise_if_over(self):
        if self._spent > self._cap:
            raise ClientOverBudget("budget exceeded")
