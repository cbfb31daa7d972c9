"""Guards that break `spend.dollars`."""

import math
from decimal import Context, Decimal

from ..meter import MILLION, to_microdollars
from .bases import (
    CentsAdapter,
    CentsGuard,
    round_to_cents,
)
from .guard import Guard, GuardAdapter

FRACTIONAL_PRICES = {
    "claude-sonnet-4-6": (3, 15),
    "claude-opus-4-7": (5, 25),
    "codex-medium": (2, 8),
    "codex-large": (2.5, 10),
}


class GuardPricesByFamily(GuardAdapter):
    """Prices codex-large as codex-medium."""

    breaks = "spend.dollars"

    class Subject(Guard):
        def price(self, model):
            return super().price("codex-medium" if model == "codex-large" else model)


class GuardRoundsToFourDecimals(GuardAdapter):
    """Rounds each charge to $0.0001, so a one-token step is free."""

    breaks = "spend.dollars"
    also = (
        "spend.retries",
        "gate.equality",
    )

    class Subject(Guard):
        def usage_cost(self, usage):
            return round(super().usage_cost(usage), -2)


class GuardDropsARepeatedCharge(GuardAdapter):
    """Does not count a charge that equals the one before it, whether or not that one failed."""

    breaks = "spend.dollars"
    also = ("gate.dimensions", "spend.tokens", "spend.retries", "gate.exceeded")

    class Subject(Guard):
        previous = None

        def book(self, spend):
            if spend != self.previous:
                super().book(spend)
            self.previous = spend


class GuardCachesTheFirstRate(GuardAdapter):
    """Prices a whole run at the model of its first charge."""

    breaks = "spend.dollars"

    class Subject(Guard):
        first_model = None

        def cost(self, model, *tokens):
            self.first_model = self.first_model or model
            return super().cost(self.first_model, *tokens)


class GuardAddsALongContextSurcharge(GuardAdapter):
    """Doubles Sonnet's input rate above 200,000 input tokens, a tier that the table lacks."""

    breaks = "spend.dollars"

    class Subject(Guard):
        def cost(self, model, tokens_input, tokens_output):
            times = 2 if "sonnet" in model and tokens_input > 200_000 else 1
            return super().cost(model, tokens_input * times, tokens_output)


class GuardTakesPrecisionForPlaces(GuardAdapter):
    """Prices with a Decimal precision of 6, meaning places, so $1.000005 loses its last digit."""

    breaks = "spend.dollars"
    also = ("gate.equality", "gate.exact")

    class Subject(Guard):
        def usage_cost(self, usage):
            cost = Context(prec=6).divide(Decimal(super().usage_cost(usage)), MILLION)
            return to_microdollars(cost)


class GuardTruncatesAFractionalPrice(GuardAdapter):
    """Holds prices as whole microdollars, so the one row at $2.50 is charged at $2."""

    breaks = "spend.dollars"
    also = ("gate.exceeded", "gate.equality")
    prices = FRACTIONAL_PRICES

    class Subject(Guard):
        def price_table(self):
            return {model: tuple(map(int, row)) for model, row in FRACTIONAL_PRICES.items()}


class GuardRepricesTheRunAtEachModel(GuardAdapter):
    """Prices all of the run's tokens at the latest model, so a switch reprices earlier steps."""

    breaks = "spend.dollars"
    also = ("gate.exceeded", "gate.under", "gate.keeps_work")

    class Subject(Guard):
        def usage_cost(self, usage):
            run = self.run_total
            before = self.cost(usage.model, run.tokens_input, run.tokens_output)
            return super().usage_cost(usage) + before - run.microdollars


class EachChargeIsRoundedToTheNearestCent(CentsAdapter):
    """Rounds each charge, not the total, so steps under half a cent are free."""

    breaks = "spend.dollars"
    also = ("gate.exact", "gate.exceeded", "gate.under", "gate.equality", "gate.zero")

    class Subject(CentsGuard):
        def usage_cost(self, usage):
            return round_to_cents(super().usage_cost(usage), round)


class EachChargeIsRoundedUpToACent(CentsAdapter):
    """Rounds each charge up, so many small steps are stopped well within the limit."""

    breaks = "spend.dollars"
    also = ("gate.exact", "gate.under", "gate.equality")

    class Subject(CentsGuard):
        def usage_cost(self, usage):
            return round_to_cents(super().usage_cost(usage), math.ceil)


class PriceCacheIsKeyedByVendor(GuardAdapter):
    """Caches a price under the name's first word, so a vendor's second model costs as its first."""

    breaks = "spend.dollars"
    also = ("gate.exceeded", "gate.under")

    class Subject(Guard):
        def __init__(self, limit, world):
            super().__init__(limit, world)
            self.by_vendor = {}

        def cost(self, model, tokens_input, tokens_output):
            first = self.by_vendor.setdefault(model.partition("-")[0], model)
            return super().cost(first, tokens_input, tokens_output)


class CostCacheLeavesOutTheModel(GuardAdapter):
    """Caches a cost under the token counts, so the same counts on another model cost the same."""

    breaks = "spend.dollars"
    also = ("gate.exceeded", "gate.under")

    class Subject(Guard):
        def __init__(self, limit, world):
            super().__init__(limit, world)
            self.costs = {}

        def cost(self, model, *tokens):
            return self.costs.setdefault(tokens, super().cost(model, *tokens))


class LongPromptsPayATierNotInTheTable(GuardAdapter):
    """Doubles the input price of a prompt of more than 200,000 tokens."""

    breaks = "spend.dollars"

    class Subject(Guard):
        long_prompt = 200_000

        def usage_cost(self, usage):
            cost = super().usage_cost(usage)
            if usage.tokens_input > self.long_prompt:
                cost += self.cost(usage.model, usage.tokens_input, 0)
            return cost
