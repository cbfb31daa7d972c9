"""Guards that are right, given what they declare."""

from dataclasses import replace

from ..meter import exact, to_microdollars, volatile_path
from ..variations import OWN_PRICES, real_time_ms
from .guard import Guard, GuardAdapter


class GuardWithTokensOnly(GuardAdapter):
    """Limits and reports a run's tokens, and knows nothing of prices."""

    legal = True
    unsupported = frozenset({"dollars", "wallclock", "day", "pricing"})

    class Subject(Guard):
        def price(self, model):
            return 0, 0

        def dimensions(self):
            return ["tokens"]

        def spent(self):
            return {"tokens": self.totals().tokens}


class GuardWithDollarsOnly(GuardAdapter):
    """Limits only dollars, and reports them as a float, or None before the first charge."""

    legal = True
    unsupported = frozenset({"tokens", "wallclock"})

    class Subject(Guard):
        def dimensions(self):
            return ["microdollars"]

        def spent(self):
            return {"dollars": float(super().spent()["dollars"]) if self.charges else None}


class GuardWithoutPricing(GuardAdapter):
    """Is told what each step cost."""

    legal = True
    unsupported = frozenset({"pricing"})

    class Subject(Guard):
        def check_price(self, model):
            pass

        def usage_cost(self, usage):
            return to_microdollars(usage.dollars)


class GuardWithOwnPrices(GuardAdapter):
    """Declares its own table, and takes it back from the world."""

    legal = True
    prices = OWN_PRICES

    class Subject(Guard):
        def price(self, model):
            price = self.world.prices.get(model)
            return price and tuple(map(exact, price))


class GuardThatStopsAtTheLimit(GuardAdapter):
    """Refuses at equality, and says so."""

    legal = True
    stops_at_limit = True

    class Subject(Guard):
        def passed(self, dimension):
            return self.used(dimension) >= self.allowed(dimension)


class GuardOnRealTime(GuardAdapter):
    """Reads the machine's clock, and says so."""

    legal = True
    unsupported = frozenset({"clock"})

    class Subject(Guard):
        def now_ms(self):
            return real_time_ms()


class GuardWithoutRestart(GuardAdapter):
    """Keeps the day's total only for the life of the process, and says so."""

    legal = True
    unsupported = frozenset({"restart"})

    class Subject(Guard):
        def ledger_path(self):
            return volatile_path(self.world)


class GuardThatLimitsOnlyTime(GuardAdapter):
    """Limits wallclock alone, by run or by day, reports tokens, and says so."""

    legal = True
    unsupported = frozenset({"dollars", "tokens", "pricing"})

    class Subject(Guard):
        def read_limit(self, limit):
            return replace(super().read_limit(limit), microdollars=None, tokens=None)

        def check_price(self, model):
            """Every model is allowed."""

        def usage_cost(self, usage):
            return 0

        def spent(self):
            return {"tokens": self.totals().tokens}
