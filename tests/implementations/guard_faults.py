"""Guards with one fault each."""

from dataclasses import replace
from datetime import timedelta

from .guard import Guard, GuardAdapter, OverBudget
from .meter import DAY_MS, PRICES, Spend, to_dollars, volatile_path


class GuardChargesNothingForUnpriced(GuardAdapter):
    """Lets a model that has no price run at $0."""

    breaks = "preflight.missing_price"

    class Subject(Guard):
        def price(self, model):
            return PRICES.get(model, (0, 0))


class GuardGuessesAPrice(GuardAdapter):
    """Charges a model that has no price at a default rate."""

    breaks = "preflight.missing_price"

    class Subject(Guard):
        def price(self, model):
            return PRICES.get(model, PRICES["claude-sonnet-4-6"])


class GuardReportsOnlyInputTokens(GuardAdapter):
    """Gates on all tokens, but leaves output out of `spent()`."""

    breaks = "spend.tokens"

    class Subject(Guard):
        def spent(self):
            return super().spent() | {"tokens": self.totals().tokens_input}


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


class GuardRefusesOnAForecast(GuardAdapter):
    """Refuses a step if spending as much as the last one again would pass the limit."""

    breaks = "gate.under"
    also = ("gate.equality", "gate.exact")

    class Subject(Guard):
        def used(self, dimension):
            last = self.charges[-1].spend if self.charges else Spend()
            return super().used(dimension) + getattr(last, dimension)


class GuardRefusesOnlyOnce(GuardAdapter):
    """Allows a step when it is asked again after a refusal."""

    breaks = "gate.exceeded"
    also = ("window.day_admission",)

    class Subject(Guard):
        has_refused = False

        def check_totals(self):
            if self.exceeded() and not self.has_refused:
                self.has_refused = True
                raise OverBudget


class GuardStopsAtEqualTokens(GuardAdapter):
    """Refuses when the tokens used equal a limit other than zero, and does not declare it."""

    breaks = "gate.equality"

    class Subject(Guard):
        def passed(self, dimension):
            equal = dimension == "tokens" and self.used(dimension) == self.allowed(dimension) > 0
            return equal or super().passed(dimension)


class GuardSumsFloats(GuardAdapter):
    """Adds a run's dollars as binary floats."""

    breaks = "gate.exact"
    also = ("gate.equality",)

    class Subject(Guard):
        float_total = 0.0

        def book(self, spend):
            super().book(spend)
            self.float_total += to_dollars(spend.microdollars)

        def passed(self, dimension):
            if dimension == "microdollars" and self.limit.window == "run":
                return self.float_total > to_dollars(self.limit.microdollars)
            return super().passed(dimension)


class GuardTakesZeroAsNoLimit(GuardAdapter):
    """Never refuses under a limit of $0."""

    breaks = "gate.zero"

    class Subject(Guard):
        def read_dollars(self, dollars):
            return super().read_dollars(dollars) or None


class GuardNeedsEveryLimitPassed(GuardAdapter):
    """Refuses only when all of its limits are passed."""

    breaks = "gate.dimensions"

    class Subject(Guard):
        def exceeded(self):
            return all(map(self.passed, self.dimensions()))


class GuardHidesTheCrossingCharge(GuardAdapter):
    """Refuses at the right time, but leaves the charge that crossed out of `spent()`."""

    breaks = "gate.keeps_work"
    also = ("spend.tokens", "spend.dollars")

    class Subject(Guard):
        last_within = None

        def charge(self, usage):
            if not self.exceeded():
                self.last_within = super().spent()
            super().charge(usage)

        def spent(self):
            return (self.exceeded() and self.last_within) or super().spent()


class GuardRunLimitCarriesOver(GuardAdapter):
    """Starts a run from what the flow's earlier runs spent."""

    breaks = "window.run"

    class Subject(Guard):
        def __init__(self, limit, world):
            super().__init__(limit, world)
            self.run_total = sum((old.spend for old in self.load() if self.counts(old)), Spend())


class GuardDayForgetsTokens(GuardAdapter):
    """Carries only dollars from one run of the day to the next."""

    breaks = "window.day"
    also = ("window.durable", "spend.tokens")

    class Subject(Guard):
        def load(self):
            return [
                replace(charge, spend=Spend(microdollars=charge.spend.microdollars))
                for charge in super().load()
            ]


class GuardAdmitsTheFirstStep(GuardAdapter):
    """Allows one step of each new run on a day that is already exceeded."""

    breaks = "window.day_admission"

    class Subject(Guard):
        has_charged = False

        def book(self, spend):
            self.has_charged = True
            super().book(spend)

        def exceeded(self):
            return self.has_charged and super().exceeded()


class GuardDayInUtc(GuardAdapter):
    """Starts the day at midnight UTC."""

    breaks = "window.local_midnight"
    also = ("window.mid_run",)

    class Subject(Guard):
        def day_of(self, at_ms):
            return at_ms // DAY_MS


class GuardLongDayLasts24Hours(GuardAdapter):
    """Ends a 25-hour day an hour before midnight."""

    breaks = "window.local_midnight"

    class Subject(Guard):
        def day_of(self, at_ms):
            today, day_ago = super().day_of(at_ms), super().day_of(at_ms - DAY_MS)
            return max(today, day_ago + timedelta(days=1))


class GuardKeepsItsFirstDay(GuardAdapter):
    """Gates a run that passes midnight on the old day's total plus all that it has spent."""

    breaks = "window.mid_run"

    class Subject(Guard):
        def __init__(self, limit, world):
            super().__init__(limit, world)
            self.opening_total = super().day_total()

        def day_total(self):
            return self.opening_total + self.run_total


class GuardSharesTheDay(GuardAdapter):
    """Counts every flow's spend against each flow."""

    breaks = "window.per_flow"

    class Subject(Guard):
        def counts(self, charge):
            return True


class GuardForgetsOnRestart(GuardAdapter):
    """Keeps the day's total only for the life of the process."""

    breaks = "window.durable"

    class Subject(Guard):
        def ledger_path(self):
            return volatile_path(self.world)
