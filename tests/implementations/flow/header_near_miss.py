"""Flow engines that break `header.near_miss`."""

import re
from dataclasses import replace

from ..meter import to_microdollars
from .engine import Engine


class CommaEndsTheAmount(Engine):
    """Reads "$1,000/day" as one dollar a day."""

    breaks = "header.near_miss"
    shows_in_journal = True

    def read_shorthand(self, text):
        return super().read_shorthand(re.sub(r"(,[0-9]{3})+(?=/)", "", text))


class CapitalDayMeansRun(Engine):
    """Reads "$20/Day" as twenty dollars a run."""

    breaks = "header.near_miss"
    shows_in_journal = True

    def read_shorthand(self, text):
        return super().read_shorthand(text.replace("/Day", "/run"))


class LeadingPointIsDropped(Engine):
    """Reads "$.50/run" as fifty dollars."""

    breaks = "header.near_miss"
    shows_in_journal = True

    def read_shorthand(self, text):
        return super().read_shorthand(re.sub(r"\A\$\.(?=[0-9]+/)", "$", text))


class TrailingNewlineMakesItPerRun(Engine):
    """Lets a final newline through, and then does not recognise the window as the day."""

    breaks = "header.near_miss"
    shows_in_journal = True

    def read_shorthand(self, text):
        limit = super().read_shorthand(text.removesuffix("\n"))
        return limit if text.endswith("/day") else replace(limit, window="run")


class ExponentIsMatchedButUnused(Engine):
    """Lets an exponent through and reads only what precedes it, so "$1e3/run" is one dollar."""

    breaks = "header.near_miss"
    shorthand = re.compile(r"\$([0-9]+(?:\.[0-9]{1,6})?)(?:e[0-9]{1,2})?/(run|day)")


class SpaceAfterTheSlashMeansPerRun(Engine):
    """Allows spaces at the slash but compares the window untrimmed, so "$20 / day" is per run."""

    breaks = "header.near_miss"

    def read_shorthand(self, text):
        limit = super().read_shorthand(re.sub(r" */ *", "/", text))
        return limit if text.partition("/")[2] == "day" else replace(limit, window="run")


class UnescapedDotMatchesAComma(Engine):
    """The pattern's decimal point matches any character, so `$1,000/day` is one dollar."""

    breaks = "header.near_miss"
    shorthand = re.compile(r"\$([0-9]+(?:.[0-9]{1,6})?)/(run|day)")

    def read_amount(self, digits):
        return to_microdollars(re.sub(r"[^0-9]", ".", digits))
