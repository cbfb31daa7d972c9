"""Guards that are unusual but right: stops at limit."""

from .bases import StopsAtLimit, StopsAtLimitAdapter


class RejectsAZeroLimit(StopsAtLimitAdapter):
    """Refuses at equality, and raises when it is given a limit of zero."""

    legal = True

    class Subject(StopsAtLimit):
        def check_limit(self, limit):
            super().check_limit(limit)
            if 0 in (limit.dollars, limit.tokens, limit.wallclock_ms):
                raise ValueError("a limit must be above zero")


class ZeroLimitRefusesTheFirstStep(StopsAtLimitAdapter):
    """Refuses at equality, so under a limit of zero nothing runs."""

    legal = True
    Subject = StopsAtLimit


class ZeroLimitRefusesTheSecondPaidStep(StopsAtLimitAdapter):
    """Refuses at equality once something is spent, so zero lets one paid step through."""

    legal = True

    class Subject(StopsAtLimit):
        def passed(self, dimension):
            return self.used(dimension) > 0 and super().passed(dimension)
