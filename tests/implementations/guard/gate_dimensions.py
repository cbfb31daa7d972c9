"""Guards that break `gate.dimensions`."""

from dataclasses import replace

from .cached import CacheGuard, CacheGuardAdapter
from .guard import Guard, GuardAdapter


class GuardNeedsEveryLimitPassed(GuardAdapter):
    """Refuses only when all of its limits are passed."""

    breaks = "gate.dimensions"

    class Subject(Guard):
        def exceeded(self):
            return all(map(self.passed, self.dimensions()))


class GuardSkipsAChargeWithoutTokens(GuardAdapter):
    """Returns early from a charge that has no tokens, and so loses its wallclock."""

    breaks = "gate.dimensions"
    also = ("spend.retries", "gate.exceeded")

    class Subject(Guard):
        def book(self, spend):
            if spend.tokens:
                super().book(spend)


class GuardAsksOnlyItsSmallestLimit(GuardAdapter):
    """Takes the limit with the smallest number, whatever its unit, as the only one that binds."""

    breaks = "gate.dimensions"
    also = ("gate.exceeded",)

    class Subject(Guard):
        def exceeded(self):
            return self.passed(min(self.dimensions(), key=self.allowed))


class GuardTimesOnlyChargesWithOutput(GuardAdapter):
    """Takes time as time spent generating, so an attempt that gave no output takes none."""

    breaks = "gate.dimensions"
    also = ("spend.retries", "gate.exceeded", "gate.equality", "gate.zero")

    class Subject(Guard):
        def measure(self, usage):
            spend = super().measure(usage)
            return spend if usage.tokens_output else replace(spend, wallclock_ms=0)


class CacheReadsEscapeTheTokenLimit(CacheGuardAdapter):
    """Prices and reports cache reads, but leaves this run's out when it compares tokens."""

    breaks = "gate.dimensions"
    also = ("gate.exceeded", "spend.cache")

    class Subject(CacheGuard):
        cache_reads = 0

        def charge(self, usage):
            super().charge(usage)
            self.cache_reads += usage.tokens_cache_read

        def used(self, dimension):
            used = super().used(dimension)
            return used - self.cache_reads if dimension == "tokens" else used
