"""Tallies that break `tally.surface`."""

from .budget import TallyAdapter


class ExportMissingFromGuide(TallyAdapter):
    """Exports a name that the guide does not list."""

    breaks = "tally.surface"
    exports = (*TallyAdapter.exports, "create_cost_budget")


class GuideListsARemovedType(TallyAdapter):
    """No longer exports a type that a subsection of the guide lists."""

    breaks = "tally.surface"
    exports = tuple(name for name in TallyAdapter.exports if name != "TokenUsage")


class ExportDiffersInCase(TallyAdapter):
    """Exports `TokenBudgetoptions` where the guide lists `TokenBudgetOptions`."""

    breaks = "tally.surface"
    exports = tuple(
        name.replace("TokenBudgetOptions", "TokenBudgetoptions") for name in TallyAdapter.exports
    )
