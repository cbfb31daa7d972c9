"""Flow engines that break `gate.exact`."""

from ..meter import MILLION, to_dollars
from .engine import Engine


class SumsDollarsAsFloats(Engine):
    """Adds a run's dollars as binary floats, so three charges of $0.10 are above $0.30."""

    breaks = "gate.exact"
    also = ("gate.equality",)
    shows_in_journal = True
    float_total = 0.0

    def book(self, spend):
        super().book(spend)
        self.float_total += to_dollars(spend.microdollars)

    def passed(self, dimension):
        if dimension == "microdollars" and self.limit.window == "run":
            return self.float_total > to_dollars(self.limit.microdollars)
        return super().passed(dimension)


class TruncatesAFloatLimit(Engine):
    """Gates on int(dollars * 1e6), so a limit of $2.01 is a microdollar short."""

    breaks = "gate.exact"
    also = ("gate.equality",)
    shows_in_journal = True

    def allowed(self, dimension):
        allowed = super().allowed(dimension)
        return int(to_dollars(allowed) * MILLION) if dimension == "microdollars" else allowed


class EarlierRunsSummedAsFloats(Engine):
    """Adds the day's stored charges as binary floats when it admits a run."""

    breaks = "gate.exact"
    also = ("gate.equality", "gate.under")
    shows_in_journal = True

    def run_steps(self):
        if self.limit.window == "day":
            today, total = self.day_of(self.now_ms()), 0.0
            for charge in self.charges:
                if self.day_of(charge.at_ms) == today:
                    total += to_dollars(charge.spend.microdollars)
            if total > to_dollars(self.limit.microdollars):
                return "budget_exceeded"
        return super().run_steps()
