"""Tallies that break `tally.token_scope`."""

import sys

from .budget import TallyAdapter


class DefaultScopeIsTotal(TallyAdapter):
    """A token budget charges `total` when no scope is given."""

    breaks = "tally.token_scope"
    default_scope = "total"


class TotalIsRecomputed(TallyAdapter):
    """The scope `total` charges prompt plus completion, not the total as given."""

    breaks = "tally.token_scope"

    def extractor(self, scope):
        if scope == "total":
            return lambda usage: usage["prompt"] + usage["completion"]
        return super().extractor(scope)


class TokenBudgetDropsTheParent(TallyAdapter):
    """`create_token_budget` ignores its `signal`."""

    breaks = "tally.token_scope"
    also = ("tally.parent",)

    def create_token_budget(self, *, signal=None, **options):
        return super().create_token_budget(**options)


class ZeroCompletionFallsBackToTotal(TallyAdapter):
    """A token budget charges `total` when the field of its scope is 0."""

    breaks = "tally.token_scope"

    def extractor(self, scope):
        read = super().extractor(scope)
        return lambda usage: read(usage) or usage.get("total", 0)


class TotalIsNeverBelowItsParts(TallyAdapter):
    """The scope `total` charges prompt plus completion when the given total is smaller."""

    breaks = "tally.token_scope"

    def extractor(self, scope):
        if scope == "total":
            return lambda usage: max(usage["total"], usage["prompt"] + usage["completion"])
        return super().extractor(scope)


class TokenBudgetOfZeroIsUnlimited(TallyAdapter):
    """`create_token_budget` takes `max=0` as no ceiling, though `create_budget` does not."""

    breaks = "tally.token_scope"
    also = ("tally.rearm", "tally.ceiling")

    def create_token_budget(self, *, max, **options):
        return super().create_token_budget(max=max or sys.maxsize, **options)


class PromptIsTotalLessCompletion(TallyAdapter):
    """Works the prompt out from the other two, which is wrong when `total` holds more."""

    breaks = "tally.token_scope"

    def extractor(self, scope):
        if scope == "prompt":
            return lambda usage: max(usage["total"] - usage["completion"], 0)
        return super().extractor(scope)


class ZeroCountFallsBackToTheTotal(TallyAdapter):
    """Looks the scope up with `or`, so a call with no completion tokens is charged its total."""

    breaks = "tally.token_scope"

    def extractor(self, scope):
        read = super().extractor(scope)
        return lambda usage: read(usage) or usage["total"]


class ZeroTotalIsRecomputed(TallyAdapter):
    """Takes a `total` of 0 for a missing one, and charges prompt plus completion."""

    breaks = "tally.token_scope"

    def extractor(self, scope):
        if scope == "total":
            return lambda usage: usage["total"] or usage["prompt"] + usage["completion"]
        return super().extractor(scope)
