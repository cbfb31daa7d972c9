"""Tallies that break `tally.bad_max`."""

import math

from .budget import Budget, TallyAdapter


class AcceptsInfiniteMax(TallyAdapter):
    """Accepts an infinite `max`."""

    breaks = "tally.bad_max"

    class Subject(Budget):
        def _read_max(self, ceiling):
            return ceiling if ceiling == math.inf else super()._read_max(ceiling)


class AcceptsNanMax(TallyAdapter):
    """Accepts a `max` of NaN."""

    breaks = "tally.bad_max"

    class Subject(Budget):
        def _read_max(self, ceiling):
            return ceiling if math.isnan(ceiling) else super()._read_max(ceiling)


class TokenBudgetClampsANegativeMax(TallyAdapter):
    """`create_token_budget` turns a negative `max` into 0, where `create_budget` raises."""

    breaks = "tally.bad_max"

    def create_token_budget(self, **options):
        return super().create_token_budget(**options | {"max": max(options["max"], 0)})


class MaxIsCheckedAsAnInteger(TallyAdapter):
    """Checks `int(max)`, which refuses NaN and infinity but lets -0.5 through."""

    breaks = "tally.bad_max"

    class Subject(Budget):
        def _read_max(self, ceiling):
            super()._read_max(int(ceiling))
            return ceiling
