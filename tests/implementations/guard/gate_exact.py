"""Guards that break `gate.exact`."""

import math

from ..meter import MILLION, to_dollars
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
