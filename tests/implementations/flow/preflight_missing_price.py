"""Flow engines that break `preflight.missing_price`."""

import itertools
import re
import zlib

from ..meter import PRICES
from .bases import FreeWhenUnchecked
from .engine import Engine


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


class UncheckedCostsNothing(Engine):
    """The base of the faults that let an unpriced model past preflight."""

    def cost(self, model, *tokens):
        return super().cost(model, *tokens) if self.price(model) else 0


class VendorPrefixIsStripped(Engine):
    """Prices "reseller/claude-opus-4-7" at the row for the part after the slash."""

    breaks = "preflight.missing_price"
    also = ("preflight.always_priced", "preflight.first")
    shows_in_journal = True

    def price(self, model):
        return super().price(model.rpartition("/")[2])


class PriceScanEndsAtADeterministicStep(UncheckedCostsNothing):
    """Stops looking for unpriced models at a deterministic step that follows a model step."""

    breaks = "preflight.missing_price"
    also = ("preflight.always_priced", "preflight.first")
    shows_in_journal = True

    def models_to_price(self):
        models = itertools.dropwhile(lambda m: not m, map(self.model_of, self.flow["steps"]))
        return list(dict.fromkeys(itertools.takewhile(bool, models)))


class PricesCheckedOnlyUntilTheyPass(UncheckedCostsNothing):
    """Remembers that a flow passed the price check, and misses a model that is added later."""

    breaks = "preflight.missing_price"
    also = ("preflight.always_priced", "preflight.first")
    shows_in_journal = True

    def price_refusals(self):
        passed = self.world.state_dir / f"passed-{zlib.crc32(self.flow['name'].encode())}"
        refusals = [] if passed.exists() else super().price_refusals()
        if not refusals:
            passed.touch()
        return refusals


class ModelNamesAreCaseFolded(Engine):
    """Prices "Claude-Opus-4-7" at the row for the name in lower case."""

    breaks = "preflight.missing_price"

    def price(self, model):
        return super().price(model.lower())


class RefusalDropsTheVendorPrefix(Engine):
    """Refuses "vendor/model" rightly, but names only the part after the slash."""

    breaks = "preflight.missing_price"

    def missing_price(self, model):
        return super().missing_price(model.rpartition("/")[2])


class SpentDayHidesAnUnpricedModel(Engine):
    """Looks at the day before the prices, so on a spent day an unpriced model goes unreported."""

    breaks = "preflight.missing_price"

    def price_refusals(self):
        self.open_books(self.world, self.flow["name"], self.limit)
        return [] if self.exceeded() else super().price_refusals()


class RetriedStepsEscapeThePriceScan(Engine):
    """Does not look inside a step that has `retries`, so its unpriced model runs for nothing."""

    breaks = "preflight.missing_price"
    also = ("preflight.always_priced", "preflight.first")

    def models_to_price(self):
        plain = [step for step in self.flow["steps"] if not step.get("retries")]
        return list(dict.fromkeys(filter(None, map(self.model_of, plain))))

    def cost(self, model, tokens_input, tokens_output):
        return super().cost(model, tokens_input, tokens_output) if self.price(model) else 0


class UnpricedOverrideTakesTheFlowsPrice(Engine):
    """Prices a step's own unknown model at the flow's model, where that one has a price."""

    breaks = "preflight.missing_price"
    also = ("preflight.always_priced", "preflight.first")

    def price(self, model):
        return super().price(model) or super().price(self.flow.get("model"))


class RefusalNamesTheModelWithoutItsProvider(Engine):
    """Reports only what follows the last slash of an unpriced model's name."""

    breaks = "preflight.missing_price"

    def missing_price(self, model):
        return super().missing_price(model.rpartition("/")[2])


class SnapshotBorrowsItsFamilysPrice(Engine):
    """Drops a date or `-latest` from the end of a model's name before it looks the price up."""

    breaks = "preflight.missing_price"

    def price(self, model):
        return super().price(re.sub(r"-([0-9]{8}|latest)$", "", model))
