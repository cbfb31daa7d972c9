"""Guards that break `gate.exact`."""

import math

from ..meter import MILLION, to_dollars
from .bases import CENT, CentsAdapter, CentsGuard
from .guard import Guard, GuardAdapter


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


class GuardRoundsAFloatLimitUp(GuardAdapter):
    """Scales the limit as a float and rounds up, so $2.007 allows one microdollar more."""

    breaks = "gate.exact"
    also = ("gate.equality", "gate.exceeded")

    class Subject(Guard):
        def read_dollars(self, dollars):
            return math.ceil(float(dollars) * MILLION)


class CentLimitIsCutFromAFloat(CentsAdapter):
    """Makes cents with `int(dollars * 100)` on a float, so $2.01 becomes $2.00."""

    breaks = "gate.exact"
    also = ("gate.equality", "gate.under")

    class Subject(CentsGuard):
        def read_dollars(self, dollars):
            return int(float(dollars) * 100) * CENT


class CentTotalIsSummedInFloats(CentsAdapter):
    """Reports whole cents, but gates on a float sum that drifts above an exactly met limit."""

    breaks = "gate.exact"
    also = ("gate.equality", "gate.under")

    class Subject(CentsGuard):
        def passed(self, dimension):
            if dimension != "microdollars":
                return super().passed(dimension)
            today, total = self.day_of(self.now_ms()), 0.0
            for charge in self.charges:
                if self.limit.window == "run" or self.day_of(charge.at_ms) == today:
                    total += to_dollars(charge.spend.microdollars)
            return total > to_dollars(self.limit.microdollars)
