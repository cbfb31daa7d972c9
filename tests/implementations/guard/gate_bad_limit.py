"""Guards that break `gate.bad_limit`."""

import math

from .bases import (
    TakesAnyLimit,
    is_bad,
)
from .guard import Guard, GuardAdapter, check_amounts


class NanLimitPassesTheRangeCheck(GuardAdapter):
    """Rejects a limit that is below zero or infinite. NaN is neither, and no total is above it."""

    breaks = "gate.bad_limit"

    class Subject(TakesAnyLimit):
        def repair(self, amount):
            if float(amount) < 0 or math.isinf(amount):
                raise ValueError(f"{amount} is out of range")
            return amount


class InfiniteLimitIsAccepted(GuardAdapter):
    """Asks only that a limit be zero or more, which infinity is."""

    breaks = "gate.bad_limit"

    class Subject(TakesAnyLimit):
        def repair(self, amount):
            if not float(amount) >= 0:
                raise ValueError(f"{amount} is not zero or more")
            return amount


class NegativeLimitMeansNoLimit(GuardAdapter):
    """Takes a negative limit as a request to switch the limit off."""

    breaks = "gate.bad_limit"

    class Subject(TakesAnyLimit):
        def repair(self, amount):
            check_amounts(abs(amount))
            return None if amount < 0 else amount


class NegativeLimitLosesItsSign(GuardAdapter):
    """Enforces a negative limit at its absolute value."""

    breaks = "gate.bad_limit"

    class Subject(TakesAnyLimit):
        def repair(self, amount):
            check_amounts(abs(amount))
            return abs(amount)


class OnlyTheDollarLimitIsChecked(GuardAdapter):
    """Rejects bad dollars, but takes a NaN or infinite limit on tokens or time."""

    breaks = "gate.bad_limit"

    class Subject(Guard):
        def check_limit(self, limit):
            check_amounts(limit.dollars)


class BadDollarLimitFallsBackToADefault(GuardAdapter):
    """Quietly puts ten dollars in place of a dollar limit that it cannot use."""

    breaks = "gate.bad_limit"

    class Subject(Guard):
        def check_limit(self, limit):
            check_amounts(limit.tokens, limit.wallclock_ms)

        def read_dollars(self, dollars):
            return super().read_dollars(10 if is_bad(dollars) else dollars)
