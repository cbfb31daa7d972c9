"""Guards that break `gate.under`."""

from dataclasses import replace

from ..meter import Spend
from .guard import Guard, GuardAdapter


class GuardRefusesOnAForecast(GuardAdapter):
    """Refuses a step if spending as much as the last one again would pass the limit."""

    breaks = "gate.under"
    also = ("gate.equality", "gate.exact")

    class Subject(Guard):
        def used(self, dimension):
            last = self.charges[-1].spend if self.charges else Spend()
            return super().used(dimension) + getattr(last, dimension)


class GuardCountsWholeSeconds(GuardAdapter):
    """Rounds each charge's wallclock up to a second."""

    breaks = "gate.under"
    also = ("gate.dimensions", "gate.equality")

    class Subject(Guard):
        def book(self, spend):
            super().book(replace(spend, wallclock_ms=-(-spend.wallclock_ms // 1000) * 1000))
