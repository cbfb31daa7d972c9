"""List prices, and the cost of a call's tokens."""

import math
import re
from typing import NamedTuple


class Tokens(NamedTuple):
    """Classes of token that do not overlap."""

    fresh: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    cache_write_1h: int = 0

    @property
    def prompt(self):
        return sum(self) - self.output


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


GPT, CLAUDE, GEMINI = "gpt-4o", "claude-sonnet-4-6", "gemini-2.5-flash"
# These cost the same however long the prompt is.
PRICES = {
    GPT: Rates(2.5, 10, 1.25, 2.5, 2.5),
    CLAUDE: Rates(3, 15, 0.3, 3.75, 6),
    GEMINI: Rates(0.3, 2.5, 0.03, 0.3, 0.3),
}
FREE = Rates()
DEAREST = Rates(200, 600, 200, 250, 400)
# Models that cost more above a long-prompt threshold.
TIERED_MODELS = {"openai": "gpt-5.4", "anthropic": "claude-sonnet-4-5"}
# By the start of a model's name: the threshold, and the most that its rates are multiplied by.
LONG_PROMPTS = {"claude-haiku-5": (100_000, 5), "gpt-": (272_000, 2), "": (200_000, 2)}
# The most that any model's rates are multiplied by.
PRIORITY_FACTOR, FAST_FACTOR = 2.5, 6


def undated(model):
    return re.sub(r"-\d{4}-?\d\d-?\d\d$", "", model or "")


def price_table(base_rates):
    """PRICES, and the models of `{model: (input, output)}` with cautious cache rates."""
    table = {}
    for model, rates in base_rates.items():
        fresh, output = map(float, rates)
        table[model] = Rates(fresh, output, fresh, 1.25 * fresh, 2 * fresh)
    return table | PRICES


def long_prompt_tier(model):
    """The threshold in tokens, and the factor above it."""
    if undated(model) in PRICES:
        return math.inf, 1
    return next(tier for start, tier in LONG_PROMPTS.items() if (model or "").startswith(start))
