"""Clients that break `call.no_usage`."""

from .base import LimitedClients


class ClientChargesNothingWithoutOpenAisUsage(LimitedClients):
    """Estimates for Anthropic, but reads OpenAI's optional usage as zero when it is absent."""

    breaks = "call.no_usage"

    def _final_amount(self, call):
        is_free = call.api != "messages" and call.outcome == "complete" and not call.usage
        return 0 if is_free else super()._final_amount(call)
