"""Guards that break `gate.equality`."""

import math

from .bases import (
    CENT,
    CentsAdapter,
    CentsGuard,
    StopsAtLimitAdapter,
)
from .guard import Guard, GuardAdapter


class GuardStopsAtEqualTokens(GuardAdapter):
    """Refuses when the tokens used equal a limit other than zero, and does not declare it."""

    breaks = "gate.equality"

    class Subject(Guard):
        def passed(self, dimension):
            equal = dimension == "tokens" and self.used(dimension) == self.allowed(dimension) > 0
            return equal or super().passed(dimension)


class DeclaresItStopsAtTheLimitButGoesOn(StopsAtLimitAdapter):
    """Declares that it refuses at equality, but refuses only above the limit."""

    breaks = "gate.equality"
    also = ("gate.exact", "gate.exceeded")


class AWholeCentOverIsLetThrough(CentsAdapter):
    """Allows a cent for rounding, so a total a full cent above the limit goes on."""

    breaks = "gate.equality"
    also = ("gate.exceeded", "gate.exact", "gate.zero")

    class Subject(CentsGuard):
        rounding = staticmethod(math.ceil)

        def allowed(self, dimension):
            return super().allowed(dimension) + (CENT if dimension == "microdollars" else 0)
