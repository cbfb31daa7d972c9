"""Guards that break `window.mid_run`."""

from .guard import Guard, GuardAdapter


class GuardKeepsItsFirstDay(GuardAdapter):
    """Gates a run that passes midnight on the old day's total plus all that it has spent."""

    breaks = "window.mid_run"

    class Subject(Guard):
        def __init__(self, limit, world):
            super().__init__(limit, world)
            self.opening_total = super().day_total()

        def day_total(self):
            return self.opening_total + self.run_total


class GuardCarriesTokensPastMidnight(GuardAdapter):
    """In a run that passes midnight, starts dollars and time again but goes on adding tokens."""

    breaks = "window.mid_run"

    class Subject(Guard):
        def used(self, dimension):
            if dimension != "tokens" or self.limit.window != "day":
                return super().used(dimension)
            first = self.day_of(self.opened_ms)
            return sum(total.tokens for day, total in self.day_totals.items() if day >= first)
