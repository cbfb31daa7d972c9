"""Flow engines that break `gate.zero`."""

from ..meter import Limit
from .engine import Engine


class ZeroDollarsIsNoLimit(Engine):
    """Never stops under a limit of $0."""

    breaks = "gate.zero"
    shows_in_journal = True

    def passed(self, dimension):
        unset = dimension == "microdollars" and self.limit.microdollars == 0
        return not unset and super().passed(dimension)


class ZeroTokensIsNoLimit(Engine):
    """Never stops under a limit of 0 tokens."""

    breaks = "gate.zero"
    shows_in_journal = True

    def read_tokens(self, value):
        return super().read_tokens(value) or None


class ZeroRefusesTheFirstPaidStep(Engine):
    """Under a limit of $0, runs free steps but no paid one."""

    breaks = "gate.zero"
    shows_in_journal = True

    def refuses(self, step, number):
        return self.exceeded() or (self.limit.microdollars == 0 and bool(self.model_of(step)))


class ZeroPerDayIsNoLimit(Engine):
    """Enforces "$0/run", but never stops under "$0/day"."""

    breaks = "gate.zero"
    also = ("header.shorthand",)
    shows_in_journal = True

    def exceeded(self):
        return self.limit != Limit(microdollars=0, window="day") and super().exceeded()
