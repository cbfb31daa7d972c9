"""Flow engines that break `spend.dollars`."""

import json
import math
from dataclasses import replace
from fractions import Fraction

from ..meter import PRICES
from .engine import Engine
from .memoizing import HasACache


class PricedByFamily(Engine):
    """Prices codex-large at the first row that starts with "codex"."""

    breaks = "spend.dollars"
    shows_in_journal = True

    def price(self, model):
        return super().price("codex-medium" if model == "codex-large" else model)


class PricedPerThousand(Engine):
    """Reads the prices as dollars per thousand tokens."""

    breaks = "spend.dollars"
    shows_in_journal = True

    def cost(self, model, tokens_input, tokens_output):
        return 1000 * super().cost(model, tokens_input, tokens_output)


class RatesSwapped(Engine):
    """Charges input at the output rate, and output at the input rate."""

    breaks = "spend.dollars"
    shows_in_journal = True

    def cost(self, model, tokens_input, tokens_output):
        return super().cost(model, tokens_output, tokens_input)


class RoundedToCents(Engine):
    """Rounds each step's cost to whole cents."""

    breaks = "spend.dollars"
    shows_in_journal = True

    def cost(self, model, tokens_input, tokens_output):
        return round(super().cost(model, tokens_input, tokens_output), -4)


class TinyStepIsFree(Engine):
    """Charges nothing for a step that costs under ten microdollars."""

    breaks = "spend.dollars"
    shows_in_journal = True

    def cost(self, model, tokens_input, tokens_output):
        cost = super().cost(model, tokens_input, tokens_output)
        return cost if cost >= 10 else 0


class PricedAtTheFlowsModel(Engine):
    """Prices a step that has its own model at the flow's model."""

    breaks = "spend.dollars"
    shows_in_journal = True

    def cost(self, model, *tokens):
        flow_model = self.flow.get("model")
        return super().cost(flow_model if flow_model in PRICES else model, *tokens)


class StepModelSticks(Engine):
    """Prices a step that has no model of its own at the last model that a step named."""

    breaks = "spend.dollars"
    shows_in_journal = True
    last_named = None

    def attempt_cost(self, attempt, *tokens):
        if not attempt.model:
            return 0
        self.last_named = attempt.step.get("model") or self.last_named
        return self.cost(self.last_named or attempt.model, *tokens)


class RetryPricedAtTheFlowsModel(Engine):
    """Forgets a step's own model when it prices a retry."""

    breaks = "spend.dollars"
    also = ("spend.retries",)
    shows_in_journal = True

    def attempt_cost(self, attempt, *tokens):
        inherited = self.flow.get("model") or self.world.default_model
        if attempt.model and attempt.number > 1 and self.price(inherited):
            return self.cost(inherited, *tokens)
        return super().attempt_cost(attempt, *tokens)


class DollarsHaveSixSignificantDigits(Engine):
    """Writes a step's dollars through "%g", which drops microdollars from $1 upward."""

    breaks = "spend.dollars"
    shows_in_journal = True

    def completion_fields(self, attempt, spend):
        fields = super().completion_fields(attempt, spend)
        fields["spend"]["dollars"] = float(f"{fields['spend']['dollars']:g}")
        return fields


class AgentsPreferTheProjectDefault(Engine):
    """For an agent step, puts the project default before the flow's model."""

    breaks = "spend.dollars"
    also = ("preflight.missing_price",)

    def model_of(self, step):
        if step["type"] == "agent" and not step.get("model") and self.world.default_model:
            return self.world.default_model
        return super().model_of(step)


class CostMemoForgetsTheModel(Engine):
    """Caches a run's costs by token counts alone, so equal usage on another model is mispriced."""

    breaks = "spend.dollars"

    def begin(self):
        self.costs = {}
        super().begin()

    def cost(self, model, *tokens):
        return self.costs.setdefault(tokens, super().cost(model, *tokens))


class EachSideIsRoundedUp(Engine):
    """Rounds input and output up apart, so at fractional prices a cost can pass its ceiling."""

    breaks = "spend.dollars"
    prices = {
        "claude-sonnet-4-6": (3, 15),
        "claude-opus-4-7": (5, 25),
        "codex-medium": (0.25, 1.25),
        "codex-large": (1.25, 7.5),
    }

    def cost(self, model, tokens_input, tokens_output):
        price_input, price_output = map(Fraction, self.price(model))
        return math.ceil(tokens_input * price_input) + math.ceil(tokens_output * price_output)


class StepPriceIsCachedAcrossRuns(HasACache):
    """Caches the model to price at under the flow and step, so a changed model keeps its price."""

    breaks = "spend.dollars"
    also = ("gate.exceeded", "gate.under")

    def attempt_cost(self, attempt, tokens_input, tokens_output):
        if not attempt.model:
            return 0
        key = json.dumps([self.flow["name"], attempt.step["id"]])
        return self.cost(self.cached(key, lambda: attempt.model), tokens_input, tokens_output)


class StepModelSticksForLaterSteps(Engine):
    """A step's own model overwrites the flow's, so later steps with none are priced at it."""

    breaks = "spend.dollars"
    also = ("gate.exceeded", "gate.under")
    last_named = None

    def attempt_cost(self, attempt, tokens_input, tokens_output):
        if not attempt.model:
            return 0
        self.last_named = attempt.step.get("model") or self.last_named
        return self.cost(self.last_named or attempt.model, tokens_input, tokens_output)


class RetryForgetsTheStepsOwnModel(Engine):
    """Prices a retry at the flow's model, though the step names another."""

    breaks = "spend.dollars"
    also = ("spend.retries",)

    def attempt_cost(self, attempt, tokens_input, tokens_output):
        inherited = self.flow.get("model")
        if attempt.model and attempt.number > 1 and self.price(inherited):
            attempt = replace(attempt, model=inherited)
        return super().attempt_cost(attempt, tokens_input, tokens_output)
