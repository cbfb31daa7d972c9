"""The pricing of cached tokens that the flow engine and the guard share."""

from decimal import Decimal

from .meter import exact

CACHE_PRICES = {
    "claude-sonnet-4-6": (Decimal("0.30"), Decimal("3.75")),
    "claude-opus-4-7": (Decimal("0.50"), Decimal("6.25")),
}

OWN_CACHE_PRICES = {
    "claude-sonnet-4-6": (Decimal("0.40"), Decimal(5)),
    "claude-opus-4-7": (Decimal("1.50"), Decimal("18.75")),
    "codex-large": (Decimal("0.70"), Decimal(7)),
}


class CachePricing:
    """For a `Meter`: the exact cost of a usage, in microdollars."""

    def cache_table(self):
        return CACHE_PRICES

    def cache_rates(self, model):
        price_input = self.price(model)[0]
        read, write = self.cache_table().get(model, (price_input, price_input))
        return exact(read), exact(write)

    def fresh_tokens(self, usage):
        return usage.tokens_input - usage.tokens_cache_read - usage.tokens_cache_write

    def cached_cost(self, usage):
        read, write = self.cache_rates(usage.model)
        cached = usage.tokens_cache_read * read + usage.tokens_cache_write * write
        return exact(cached + self.cost(usage.model, self.fresh_tokens(usage), usage.tokens_output))
