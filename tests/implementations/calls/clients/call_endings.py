"""Clients that break `call.endings`."""

from .base import LimitedClients


class ClientDoesNotCountACutReply(LimitedClients):
    """Takes a reply that was cut at the output cap for a failure, and books nothing."""

    breaks = "call.endings"

    def _final_amount(self, call):
        return 0 if call.ending == "cut" else super()._final_amount(call)


class ClientTakesARefusalForUnbilled(LimitedClients):
    """Believes that a vendor does not charge for a reply in which the model refused."""

    breaks = "call.endings"

    def _final_amount(self, call):
        return 0 if call.ending == "refusal" else super()._final_amount(call)
