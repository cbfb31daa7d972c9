"""Flow engines that break `gate.equality`."""

import math

from .engine import Engine


class StopsAtEqualDollars(Engine):
    """Stops when the dollars spent equal a limit other than zero."""

    breaks = "gate.equality"
    also = ("gate.exact",)
    shows_in_journal = True

    def passed(self, dimension):
        equal = dimension == "microdollars" and self.used(dimension) == self.allowed(dimension) > 0
        return equal or super().passed(dimension)


class StopsAtEqualWallclock(Engine):
    """Stops when the time spent equals a limit other than zero."""

    breaks = "gate.equality"
    shows_in_journal = True

    def passed(self, dimension):
        equal = dimension == "wallclock_ms" and self.used(dimension) == self.allowed(dimension) > 0
        return equal or super().passed(dimension)


class ForgivesOneToken(Engine):
    """Goes on when the total is one token above a limit other than zero."""

    breaks = "gate.equality"
    shows_in_journal = True

    def allowed(self, dimension):
        allowed = super().allowed(dimension)
        return allowed + 1 if dimension == "tokens" and allowed else allowed


class DollarsComparedWithIsclose(Engine):
    """Forgives what math.isclose does, which is a microdollar or more above $1,000."""

    breaks = "gate.equality"
    also = ("gate.exceeded",)
    shows_in_journal = True

    def passed(self, dimension):
        close = math.isclose(self.used(dimension), self.allowed(dimension))
        return super().passed(dimension) and not (close and dimension == "microdollars")


class ExactlySpentDayAdmitsNoRun(Engine):
    """Refuses a new run when the day's total equals a limit other than zero."""

    breaks = "gate.equality"
    also = ("gate.under",)
    shows_in_journal = True

    def run_steps(self):
        if self.limit.window == "day" and self.totals().microdollars == self.limit.microdollars > 0:
            return "budget_exceeded"
        return super().run_steps()


class RetryNeedsSomethingLeft(Engine):
    """Refuses a retry, though not a new step, when a total equals its limit."""

    breaks = "gate.equality"
    also = ("gate.under", "gate.zero")

    def refuses(self, step, number):
        if number > 1:
            return any(self.used(name) >= self.allowed(name) for name in self.dimensions())
        return super().refuses(step, number)


class AgentsNeedSomethingLeft(Engine):
    """Hands an agent what is left of a token limit, and so refuses it when that is exactly 0."""

    breaks = "gate.equality"
    also = ("gate.under", "gate.zero")

    def refuses(self, step, number):
        nothing_left = step["type"] == "agent" and self.limit.tokens == self.used("tokens")
        return nothing_left or super().refuses(step, number)
