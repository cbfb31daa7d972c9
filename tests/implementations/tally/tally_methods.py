"""Tallies that break `tally.methods`."""

from .budget import FOLDER, Budget, TallyAdapter


class HasAResetMethod(TallyAdapter):
    """Has a fourth public method."""

    breaks = "tally.methods"

    class Subject(Budget):
        reset = Budget.clear


class GuideOmitsClear(TallyAdapter):
    """The guide's table of methods lacks `clear`."""

    breaks = "tally.methods"
    guide = str(FOLDER / "guide_without_clear.md")
