"""Guards that break `spend.bad_count`."""

import math

from ..meter import to_microdollars
from .bases import (
    HoldsNan,
    numbers_of,
)
from .guard import Guard, GuardAdapter, check_amounts


class NegativeCountIsARefund(GuardAdapter):
    """Checks that counts are finite, but not their sign."""

    breaks = "spend.bad_count"

    class Subject(Guard):
        def check_usage(self, usage):
            check_amounts(*map(abs, numbers_of(usage)))


class NanCountSwitchesTheLimitOff(GuardAdapter):
    """Rejects only counts below zero, so NaN enters the total and no limit is passed again."""

    breaks = "spend.bad_count"

    class Subject(HoldsNan):
        def check_usage(self, usage):
            if any(float(number) < 0 for number in numbers_of(usage)):
                raise ValueError("a count is negative")


class OnlyTheSumOfTheCountsIsChecked(GuardAdapter):
    """Checks input plus output, so a negative count hides behind a larger one and is a refund."""

    breaks = "spend.bad_count"

    class Subject(Guard):
        def check_usage(self, usage):
            tokens = usage.tokens_input + usage.tokens_output
            check_amounts(tokens, usage.wallclock_ms, usage.dollars)


class NegativeCountIsRejectedAfterBooking(GuardAdapter):
    """Raises on a negative count, but only once it has been taken off the total."""

    breaks = "spend.bad_count"

    class Subject(Guard):
        def check_usage(self, usage):
            check_amounts(*map(abs, numbers_of(usage)))

        def charge(self, usage):
            super().charge(usage)
            super().check_usage(usage)


class NanCountResetsTheTotal(GuardAdapter):
    """Recovers from a NaN count by starting its total again from zero."""

    breaks = "spend.bad_count"

    class Subject(Guard):
        def charge(self, usage):
            if any(map(math.isnan, numbers_of(usage))):
                self.book(-self.totals())
            else:
                super().charge(usage)


class NegativeCostIsARefund(GuardAdapter):
    """Is given each cost, and checks the sign of the token counts but not of the cost."""

    breaks = "spend.bad_count"
    unsupported = frozenset({"pricing"})

    class Subject(Guard):
        def check_price(self, model):
            """Every cost is given, so no model needs a price."""

        def check_usage(self, usage):
            check_amounts(usage.tokens_input, usage.tokens_output, usage.wallclock_ms)

        def usage_cost(self, usage):
            return to_microdollars(usage.dollars)


class ValidatesTheSumOfTheCounts(GuardAdapter):
    """A negative output count passes beside a larger input count, and can be a refund."""

    breaks = "spend.bad_count"

    class Subject(Guard):
        def check_usage(self, usage):
            tokens = usage.tokens_input + usage.tokens_output
            check_amounts(tokens, usage.wallclock_ms, usage.dollars)
