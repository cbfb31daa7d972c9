"""Guards that are unusual but right: reporting."""

from fractions import Fraction
from types import MappingProxyType

from ..meter import Spend
from .guard import Guard, GuardAdapter


class ReportsOnlyWhatItLimitsAsFractions(GuardAdapter):
    """Gives None until something is spent, then a read-only mapping of fractions."""

    legal = True

    class Subject(Guard):
        def spent(self):
            if self.totals() == Spend():
                return None
            totals = {name: Fraction(amount) for name, amount in super().spent().items()}
            if self.limit.microdollars is None and self.limit.tokens is not None:
                del totals["dollars"]
            return MappingProxyType(totals)


class RefusesAtEveryChance(GuardAdapter):
    """Raises from its constructor on a spent day, and returns False from both other calls."""

    legal = True

    class Subject(Guard):
        def __init__(self, limit, world):
            super().__init__(limit, world)
            self.check_totals()

        def allows(self, model):
            return self.price(model) is not None and not self.exceeded()

        def charge(self, usage):
            super().charge(usage)
            return not self.exceeded()
