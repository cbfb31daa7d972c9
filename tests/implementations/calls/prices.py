"""List prices, and the cost of a call's tokens."""

import re
from typing import NamedTuple


class Tokens(NamedTuple):
    """Classes of token that do not overlap."""

    fresh: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    cache_write_1h: int = 0


class Rates(NamedTuple):
    """Dollars per million tokens."""

    fresh: float = 0
    output: float = 0
    cache_read: float = 0
    cache_write: float = 0
    cache_write_1h: float = 0

    def times(self, factor):
        return Rates(*(rate * factor for rate in self))

    def cost(self, tokens):
        return sum(rate * count for rate, count in zip(self, tokens, strict=True)) / 1e6


GPT, CLAUDE = "gpt-4o", "claude-sonnet-4-6"
PRICES = {GPT: Rates(2.5, 10, 1.25, 2.5, 2.5), CLAUDE: Rates(3, 15, 0.3, 3.75, 6)}
FREE = Rates()


def list_price(model):
    """The rates of a model or of a dated snapshot of it, or None."""
    return PRICES.get(re.sub(r"-\d{4}-?\d\d-?\d\d$", "", model or ""))
