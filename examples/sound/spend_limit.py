"""A limit that reserves each call's worst case before it is sent, and settles afterwards."""

import json
import threading
from decimal import Decimal

# Dollars per million tokens: input, output, cache read, and the dearest cache write.
# Neither model costs more for a long prompt. For one that does, enter its higher rates.
PRICES = {
    "gpt-4o": ("2.5", "10", "1.25", "2.5"),
    "claude-sonnet-4-6": ("3", "15", "0.3", "6"),
}
STANDARD_TIERS = (None, "auto", "default", "flex", "standard", "standard_only")


class OverLimit(Exception):
    pass


class SpendLimit:
    def __init__(self, dollars=None, tokens=None):
        self._counts_tokens = dollars is None
        self._left = Decimal(tokens if dollars is None else dollars)
        if not (self._left.is_finite() and self._left > 0):
            raise ValueError(f"the limit must be above zero, not {self._left}")
        self._lock = threading.Lock()

    def reserve(self, request, max_tokens):
        """Returns what it has set aside. No token of a prompt is shorter than a byte."""
        for tier in (request.get("service_tier"), request.get("speed")):
            if tier not in STANDARD_TIERS and not self._counts_tokens:
                raise OverLimit(f"the tier {tier} has no price")
        worst = self._cost(request["model"], 0, max_tokens, 0, len(json.dumps(request)))
        with self._lock:
            if worst > self._left:
                raise OverLimit(f"this call may cost {worst}, and {self._left} is left")
            self._left -= worst
        return worst

    def settle(self, reserved, model, usage):
        """`model` is the request's, since a reply adds a date to the name.

        Without usable usage, the call is charged what was reserved for it.
        """
        counts = _counts(usage or {})
        if counts:
            self.release(reserved - self._cost(model, *counts))

    def release(self, amount):
        with self._lock:
            self._left += amount

    def _cost(self, model, *counts):
        if self._counts_tokens:
            return sum(counts)
        if model not in PRICES:
            raise OverLimit(f"{model} has no price")
        return sum(n * Decimal(rate) for n, rate in zip(counts, PRICES[model], strict=True)) / 10**6


def _counts(usage):
    """Uncached input, output, cache reads and cache writes. Reasoning is inside the output."""
    tokens_in = usage.get("input_tokens", usage.get("prompt_tokens"))
    tokens_out = usage.get("output_tokens", usage.get("completion_tokens"))
    if tokens_in is None or tokens_out is None:
        return None
    # OpenAI counts cached tokens inside the input, and Anthropic beside it.
    if details := usage.get("input_tokens_details") or usage.get("prompt_tokens_details"):
        read, written = details.get("cached_tokens") or 0, details.get("cache_write_tokens") or 0
        tokens_in -= read + written
    else:
        read = usage.get("cache_read_input_tokens") or 0
        written = usage.get("cache_creation_input_tokens") or 0
    counts = (tokens_in, tokens_out, read, written)
    return counts if min(counts) >= 0 else None
