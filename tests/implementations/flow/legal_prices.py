"""Flow engines that are right at their own prices."""

import math
from decimal import Decimal

from ..meter import exact
from ..variations import OWN_PRICES
from .engine import Engine

FRACTIONAL_PRICES = {
    "claude-sonnet-4-6": (0.8, 4.4),
    "claude-opus-4-7": (12.5, 62.5),
    "codex-medium": (0.15, 0.6),
    "codex-large": (1.25, 10),
}


class OwnPrices(Engine):
    """Declares its own table, with a fifth model."""

    legal = True
    prices = OWN_PRICES


class FractionalPricesUnrounded(Engine):
    """Declares fractional prices, and keeps fractions of a microdollar."""

    legal = True
    prices = FRACTIONAL_PRICES

    def price(self, model):
        return tuple(map(exact, self.prices[model])) if model in self.prices else None


class FractionalPricesRoundedDown(FractionalPricesUnrounded):
    """Rounds a cost down to a microdollar, but never to zero."""

    legal = True

    def cost(self, model, tokens_input, tokens_output):
        cost = super().cost(model, tokens_input, tokens_output)
        return math.floor(cost) or math.ceil(cost)


class FractionalPricesRoundedUp(FractionalPricesUnrounded):
    """Declares its prices as decimals, and rounds a cost up to a microdollar."""

    legal = True
    prices = {
        model: tuple(Decimal(str(rate)) for rate in price)
        for model, price in FRACTIONAL_PRICES.items()
    }

    def cost(self, model, tokens_input, tokens_output):
        return math.ceil(super().cost(model, tokens_input, tokens_output))


class UpsideDownPrices(Engine):
    """Declares large prime prices, with input dearer than output and two models alike."""

    legal = True
    prices = {
        "codex-large": (101, 7),
        "codex-medium": (997, 13),
        "claude-opus-4-7": (101, 7),
        "claude-sonnet-4-6": (211, 211),
    }
