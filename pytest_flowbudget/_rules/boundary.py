"""Where a limit's boundary lies, for the design that an implementation declares."""

import math
from collections.abc import Sequence

from pytest_flowbudget._values.amounts import RunLimit


class Boundary:
    """Where a run may stop, and where it must. They differ only under a declared design."""

    def __init__(
        self, limit: RunLimit, *, stops_at_limit: bool = False, dollar_step: int = 1
    ) -> None:
        if stops_at_limit:
            limit = limit.moved({"dollars": -dollar_step, "tokens": -1, "wallclock": -1})
        self.may_stop_above = limit
        # Less than one unit above a limit is open. Under zero, the first paid step may run.
        raised = limit.moved({"dollars": dollar_step - 1})
        at_least_zero = {name: max(amount, 0) for name, amount in raised.amounts.items()}
        self.must_stop_above = raised.with_amounts(at_least_zero)
        amounts = limit.amounts
        self._microdollars = amounts.pop("dollars", math.inf)
        self._wallclock_ms = amounts.pop("wallclock", math.inf)
        self._tokens = min(amounts.values(), default=math.inf)

    def is_surely_within(self, totals: Sequence[int]) -> bool:
        """The quick test, for the totals of nearly every event."""
        return (
            totals[2] <= self._microdollars
            and totals[0] + totals[1] <= self._tokens
            and totals[3] <= self._wallclock_ms
        )
