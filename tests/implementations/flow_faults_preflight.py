"""Engines whose preflight or price table is wrong."""

import itertools

from .engine import Engine
from .meter import PRICES


class FreeWhenUnchecked(Engine):
    """The base of the faults that let an unpriced model past preflight: it then costs nothing."""

    def cost(self, model, tokens_input, tokens_output):
        return super().cost(model, tokens_input, tokens_output) if self.price(model) else 0


class UnpricedIsFree(FreeWhenUnchecked):
    """Runs a model that has no price, at $0."""

    breaks = "preflight.missing_price"
    also = ("preflight.always_priced", "preflight.first")
    shows_in_journal = True

    def models_to_price(self):
        return []


class ResemblingNameBorrowsAPrice(Engine):
    """Prices an unknown name at the rate of the row that has its first ten characters."""

    breaks = "preflight.missing_price"
    also = ("preflight.always_priced", "preflight.first")
    shows_in_journal = True

    def price(self, model):
        return next((price for name, price in PRICES.items() if name[:10] == model[:10]), None)


class ProjectDefaultIsUnchecked(FreeWhenUnchecked):
    """Checks the price of a step's model and of the flow's, but not of the project default."""

    breaks = "preflight.missing_price"
    also = ("preflight.always_priced",)
    shows_in_journal = True

    def models_to_price(self):
        named = {self.flow.get("model"), *(step.get("model") for step in self.flow["steps"])}
        return [model for model in self.models_used() if model in named]


class AgentModelIsUnchecked(FreeWhenUnchecked):
    """Checks prices for llm steps only."""

    breaks = "preflight.missing_price"
    also = ("preflight.always_priced", "preflight.first")
    shows_in_journal = True

    def models_to_price(self):
        checked = {self.model_of(step) for step in self.flow["steps"] if step["type"] == "llm"}
        return [model for model in self.models_used() if model in checked]


class RefusalNamesTheFirstModel(Engine):
    """Names the flow's first model in the refusal, whichever model has no price."""

    breaks = "preflight.missing_price"
    also = ("preflight.always_priced",)

    def missing_price(self, model):
        return super().missing_price(self.models_used()[0])


class PricesMatterOnlyWithAHeader(FreeWhenUnchecked):
    """Skips the price check when the flow has no header."""

    breaks = "preflight.always_priced"
    shows_in_journal = True

    def models_to_price(self):
        return self.models_used() if self.has_header() else []


class PricesIgnoredWithoutDollars(FreeWhenUnchecked):
    """Skips the price check under a header that sets no dollars."""

    breaks = "preflight.always_priced"
    shows_in_journal = True

    def models_to_price(self):
        sets_no_dollars = self.has_header() and self.limit.microdollars is None
        return [] if sets_no_dollars else self.models_used()


class ProbesBeforeCheckingPrices(Engine):
    """Probes the models, and only then looks for their prices."""

    breaks = "preflight.first"

    def price_refusals(self):
        self.probe_models()
        return super().price_refusals()


class RunsUpToTheUnpricedStep(Engine):
    """Refuses an unpriced model only after running the steps that come before it."""

    breaks = "preflight.first"

    def note_refused(self, refusals):
        if refusals[0]["kind"] == "budget_missing_price":
            self.begin()
            for step in self.flow["steps"]:
                if self.model_of(step) == refusals[0]["model"] or self.run_step(step):
                    break


class RefusalOrderAlternates(Engine):
    """Lists several unpriced models backwards every other time."""

    breaks = "preflight.deterministic"
    # On the class, so that the order also differs between two fresh adapters.
    directions = itertools.cycle([1, -1])

    def price_refusals(self):
        refusals = super().price_refusals()
        return refusals[:: next(self.directions)] if len(refusals) > 1 else refusals


class TableLacksAModel(Engine):
    """Declares a table without codex-large."""

    breaks = "price.models"
    prices = {model: price for model, price in PRICES.items() if model != "codex-large"}


class TableHasFreeOutput(Engine):
    """Declares a table in which codex-medium's output costs nothing."""

    breaks = "price.models"
    prices = PRICES | {"codex-medium": (2, 0)}
