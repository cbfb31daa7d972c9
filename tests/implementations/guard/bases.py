"""Guards and adapters that several subjects build on."""

import math
from decimal import Decimal
from fractions import Fraction

from ..meter import MILLION, Limit
from .guard import Guard, GuardAdapter, is_amount

CENT = 10_000  # In microdollars.


def is_bad(number):
    return number is not None and not is_amount(number)


def round_to_cents(microdollars, rounding):
    return rounding(Fraction(microdollars, CENT)) * CENT


class CentsAdapter(GuardAdapter):
    dollar_step = Decimal("0.01")


class CentsGuard(Guard):
    """Keeps its total exactly, and rounds it to cents to compare and to report it."""

    rounding = staticmethod(round)

    def used(self, dimension):
        used = super().used(dimension)
        return round_to_cents(used, self.rounding) if dimension == "microdollars" else used

    def spent(self):
        return super().spent() | {"dollars": Decimal(self.used("microdollars")) / MILLION}


class StopsAtLimitAdapter(GuardAdapter):
    stops_at_limit = True


class StopsAtLimit(Guard):
    def passed(self, dimension):
        return self.used(dimension) >= self.allowed(dimension)


class TakesAnyLimit(Guard):
    """Checks no limit, and passes each amount through `repair`."""

    def check_limit(self, limit):
        """Nothing is rejected."""

    def repair(self, amount):
        return amount

    def read_limit(self, limit):
        dollars, tokens, wallclock_ms = (
            None if amount is None else self.repair(amount)
            for amount in (limit.dollars, limit.tokens, limit.wallclock_ms)
        )
        microdollars = None if dollars is None else self.read_dollars(dollars)
        return Limit(microdollars, tokens, wallclock_ms, limit.window)

    def read_dollars(self, dollars):
        return super().read_dollars(dollars) if math.isfinite(dollars) else float(dollars)


class HoldsNan(Guard):
    """Can hold and report a total that is NaN. Such a charge stays out of the ledger."""

    def store(self, charge):
        if math.isfinite(charge.spend.microdollars):
            super().store(charge)

    def spent(self):
        totals = self.totals()
        if math.isfinite(totals.microdollars):
            return super().spent()
        return {"dollars": totals.microdollars, "tokens": totals.tokens}


def numbers_of(usage):
    numbers = usage.tokens_input, usage.tokens_output, usage.wallclock_ms, usage.dollars
    return [number for number in numbers if number is not None]
