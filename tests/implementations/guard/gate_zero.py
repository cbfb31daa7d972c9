"""Guards that break `gate.zero`."""

from dataclasses import replace

from .bases import StopsAtLimit, StopsAtLimitAdapter
from .guard import Guard, GuardAdapter


class GuardTakesZeroAsNoLimit(GuardAdapter):
    """Never refuses under a limit of $0."""

    breaks = "gate.zero"

    class Subject(Guard):
        def read_dollars(self, dollars):
            return super().read_dollars(dollars) or None


class GuardTakesZeroTimeAsNoLimit(GuardAdapter):
    """Never refuses under a wallclock limit of 0 ms."""

    breaks = "gate.zero"

    class Subject(Guard):
        def read_limit(self, limit):
            return replace(super().read_limit(limit), wallclock_ms=limit.wallclock_ms or None)


class GuardDropsZeroBesideAnotherLimit(GuardAdapter):
    """Enforces a limit of zero when it stands alone, but not beside a positive one."""

    breaks = "gate.zero"
    also = ("gate.dimensions",)

    class Subject(Guard):
        def dimensions(self):
            names = super().dimensions()
            return [name for name in names if self.allowed(name)] or names


class StopsAtTheLimitButZeroMeansNone(StopsAtLimitAdapter):
    """Refuses at equality, and skips any limit that is falsy."""

    breaks = "gate.zero"

    class Subject(StopsAtLimit):
        def dimensions(self):
            return [name for name in super().dimensions() if self.allowed(name)]


class StopsAtTheLimitButZeroTokensMeansNone(StopsAtLimitAdapter):
    """Enforces zero dollars, but reads zero tokens as no limit on tokens."""

    breaks = "gate.zero"

    class Subject(StopsAtLimit):
        def read_limit(self, limit):
            return replace(super().read_limit(limit), tokens=limit.tokens or None)
