"""Where a limit's boundary lies, for the design that an implementation declares."""

import math
from collections.abc import Sequence

from pytest_flowbudget._values.amounts import Limit


class Boundary:
    """A run may stop above `limit`, and must above `sure`. Only a declared design parts them."""

    def __init__(self, limit: Limit, *, stops_at_limit: bool = False, dollar_step: int = 1) -> None:
        if stops_at_limit:
            limit = limit.moved({"dollars": -dollar_step, "tokens": -1, "wallclock": -1})
        self.limit = limit
        # Less than one unit above a limit is open. Under zero, the first paid step may run.
        sure = limit.moved({"dollars": dollar_step - 1})
        self.sure = sure.with_amounts({d: max(amount, 0) for d, amount in sure.amounts.items()})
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
