"""Guards with one fault each."""

import math
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from ..guard import Guard, GuardAdapter
from ..meter import MILLION, volatile_path

FRACTIONAL_PRICES = {
    "claude-sonnet-4-6": (3, 15),
    "claude-opus-4-7": (5, 25),
    "codex-medium": (2, 8),
    "codex-large": (2.5, 10),
}


class GuardResolvesLatest(GuardAdapter):
    """Takes "-latest" off a name, and so prices a model that has no row."""

    breaks = "preflight.missing_price"

    class Subject(Guard):
        def price(self, model):
            return super().price(model.removesuffix("-latest"))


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


class GuardRoundsAFloatLimitUp(GuardAdapter):
    """Scales the limit as a float and rounds up, so $2.007 allows one microdollar more."""

    breaks = "gate.exact"
    also = ("gate.equality", "gate.exceeded")

    class Subject(Guard):
        def read_dollars(self, dollars):
            return math.ceil(float(dollars) * MILLION)


class GuardTimesOnlyChargesWithOutput(GuardAdapter):
    """Takes time as time spent generating, so an attempt that gave no output takes none."""

    breaks = "gate.dimensions"
    also = ("spend.retries", "gate.exceeded", "gate.equality", "gate.zero")

    class Subject(Guard):
        def measure(self, usage):
            spend = super().measure(usage)
            return spend if usage.tokens_output else replace(spend, wallclock_ms=0)


class GuardStoresOnceACentIsDue(GuardAdapter):
    """Holds charges back until they reach a cent, so a run's small last ones miss the day."""

    breaks = "window.day"
    also = ("window.durable", "window.day_admission")

    class Subject(Guard):
        held = ()

        def store(self, charge):
            self.held = (*self.held, charge)
            if sum(held.spend.microdollars for held in self.held) >= 10_000:
                for held in self.held:
                    super().store(held)
                self.held = ()


class GuardsNewDayWipesEveryFlow(GuardAdapter):
    """A flow's first charge of a new day empties the store, with other flows' spend that day."""

    breaks = "window.day"
    also = ("window.day_admission", "window.per_flow")

    class Subject(Guard):
        def store(self, charge):
            last = self.charges[-1] if self.charges else charge
            if self.limit.window == "day" and self.day_of(last.at_ms) != self.day_of(charge.at_ms):
                self.ledger_path().unlink()
            super().store(charge)


class GuardSignsOnlyTheOffsetsHours(GuardAdapter):
    """Reads "-0330" as -3 hours and +30 minutes, so midnight in St John's comes an hour early."""

    breaks = "window.local_midnight"
    also = ("window.day",)

    class Subject(Guard):
        def day_of(self, at_ms):
            text = self.local_time(at_ms).strftime("%z")
            offset = timedelta(hours=int(text[:3]), minutes=int(text[3:5]))
            return (datetime.fromtimestamp(at_ms // 1000, UTC) + offset).date()


class GuardFoldsTheFlowsName(GuardAdapter):
    """Compares flow names without case, so "Triage" and "triage" share a day."""

    breaks = "window.per_flow"

    class Subject(Guard):
        def counts(self, charge):
            return charge.flow.casefold() == self.flow_name.casefold()


class GuardRestoresOnlyInputTokens(GuardAdapter):
    """A restart brings back the day's dollars and input tokens, but not its output tokens."""

    breaks = "window.durable"
    also = ("window.day", "window.day_admission", "spend.tokens")

    class Subject(Guard):
        def __init__(self, limit, world):
            self.world = world
            if not volatile_path(world).exists():
                volatile_path(world).touch()
                kept = [replace(c, spend=replace(c.spend, tokens_output=0)) for c in self.load()]
                self.ledger_path().write_text("".join(c.to_line() for c in kept), encoding="utf-8")
            super().__init__(limit, world)
