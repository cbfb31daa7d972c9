"""Guards that take each side of the points that the contracts leave open."""

from ..meter import PRICES
from .guard import Guard, GuardAdapter


class GuardCountsAStepOnItsFirstDay(GuardAdapter):
    """Counts a step that spans midnight on the day that it started."""

    legal = True

    class Subject(Guard):
        def booking_time(self, spend):
            return self.now_ms() - spend.wallclock_ms


class GuardNeedsPricesOnlyForDollars(GuardAdapter):
    """Needs no price when the limit sets no dollars: preflight.always_priced binds no guard."""

    legal = True

    class Subject(Guard):
        def price(self, model):
            return PRICES.get(model, (0, 0) if self.limit.microdollars is None else None)
