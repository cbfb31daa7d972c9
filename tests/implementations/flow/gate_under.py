"""Flow engines that break `gate.under`."""

from ..meter import Spend
from .engine import Engine


class RefusesOnAForecast(Engine):
    """Refuses a step if spending as much as the last one again would pass the limit."""

    breaks = "gate.under"
    also = ("gate.equality", "gate.exact", "gate.keeps_work", "gate.refusal")
    shows_in_journal = True

    def used(self, dimension):
        last = self.charges[-1].spend if self.charges else Spend()
        return super().used(dimension) + getattr(last, dimension)


class KeepsATokenReserve(Engine):
    """Stops once 95% of a token limit is passed."""

    breaks = "gate.under"
    also = ("gate.dimensions", "gate.equality", "header.object", "gate.refusal")
    shows_in_journal = True

    def allowed(self, dimension):
        return super().allowed(dimension) * (0.95 if dimension == "tokens" else 1)


class RetryIsRefusedOnAForecast(Engine):
    """Refuses a retry if a second attempt as dear as the failed one would pass the limit."""

    breaks = "gate.under"
    also = ("gate.equality", "spend.retries")

    def refuses(self, step, number):
        if number > 1 and self.limit.microdollars is not None:
            forecast = self.used("microdollars") + self.charges[-1].spend.microdollars
            if forecast > self.limit.microdollars:
                return True
        return super().refuses(step, number)
