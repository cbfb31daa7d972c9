"""Flow engines that break `header.invalid`."""

import math
import re
from dataclasses import replace

from ..meter import Limit, to_microdollars
from .engine import BadHeader, Engine


class WeekIsNoLimit(Engine):
    """Accepts "$20/week", and then never stops."""

    breaks = "header.invalid"
    shows_in_journal = True

    def read_shorthand(self, text):
        return Limit() if text.endswith("/week") else super().read_shorthand(text)


class DollarSignIsOptional(Engine):
    """Accepts "20/day"."""

    breaks = "header.invalid"
    shows_in_journal = True
    shorthand = re.compile(r"\$?([0-9]+(?:\.[0-9]{1,6})?)/(run|day)")


class IgnoresTrailingWords(Engine):
    """Accepts other words after a good shorthand."""

    breaks = "header.invalid"
    shows_in_journal = True
    shorthand = re.compile(Engine.shorthand.pattern + r"(?: .*)?")


class ShorthandTakesNan(Engine):
    """Accepts "$NaN/run", which no total is ever above."""

    breaks = "header.invalid"
    shows_in_journal = True
    shorthand = re.compile(r"\$([0-9]+(?:\.[0-9]{1,6})?|(?i:nan))/(run|day)")

    def read_amount(self, digits):
        return math.nan if digits.isalpha() else super().read_amount(digits)


class EmptyStringIsNoHeader(Engine):
    """Runs ungated when the header is the empty string."""

    breaks = "header.invalid"
    shows_in_journal = True

    def read_shorthand(self, text):
        return super().read_shorthand(text) if text else Limit()


class OnlyUnknownKeysIsNoLimit(Engine):
    """Runs ungated under {"dolars": 0.1}."""

    breaks = "header.invalid"
    shows_in_journal = True

    def read_object(self, header):
        if header and self.header_keys.isdisjoint(header):
            return Limit()
        return super().read_object(header)


class WindowMatchedByItsStart(Engine):
    """Takes any window that starts with "da" or "ru", such as "daily"."""

    breaks = "header.invalid"
    shows_in_journal = True

    def read_shorthand(self, text):
        text = re.sub(r"/da[a-z]+\Z", "/day", text)
        return super().read_shorthand(re.sub(r"/ru[a-z]+\Z", "/run", text))


class ListOfOneIsUnwrapped(Engine):
    """Accepts a list that holds one good header."""

    breaks = "header.invalid"
    shows_in_journal = True

    def read_header(self, header):
        single = isinstance(header, list) and len(header) == 1
        return super().read_header(header[0] if single else header)


class BareZeroIsNoHeader(Engine):
    """Takes the bare number 0 for "budget off", and refuses other bare numbers."""

    breaks = "header.invalid"
    shows_in_journal = True

    def read_header(self, header):
        return Limit() if header == 0 else super().read_header(header)


class SlashAloneMeansPerRun(Engine):
    """Accepts "$20/", whose window is missing, as a limit on the run."""

    breaks = "header.invalid"

    def read_shorthand(self, text):
        return super().read_shorthand(text + "run" if text.endswith("/") else text)


class SecondWindowIsDropped(Engine):
    """Splits the shorthand at slashes and reads two parts, so it accepts "$20/day/user"."""

    breaks = "header.invalid"

    def read_shorthand(self, text):
        return super().read_shorthand("/".join(text.split("/")[:2]))


class WordsBeforeTheAmountAreSkipped(Engine):
    """Anchors the shorthand at its end alone, and so accepts "max $20/day"."""

    breaks = "header.invalid"

    def read_shorthand(self, text):
        return super().read_shorthand(re.sub(r"^[A-Za-z][A-Za-z :]*(?=\$)", "", text))


class EmptyWindowPassesASubstringTest(Engine):
    """Tests the window with `in` on a string, so `$20/` is taken as a run limit."""

    breaks = "header.invalid"
    shorthand = re.compile(r"\$([0-9]+(?:\.[0-9]{1,6})?)/([a-z]*)")

    def read_shorthand(self, text):
        limit = super().read_shorthand(text)
        if limit.window not in "run, day":
            raise BadHeader("the window is run or day")
        return replace(limit, window="day" if limit.window == "day" else "run")


class AmountMayHoldSeveralDots(Engine):
    """Reads the leading number of any digits and dots, so `$1.000.000/day` is one dollar."""

    breaks = "header.invalid"
    shorthand = re.compile(r"\$([0-9]+(?:\.[0-9]{1,6})*)/(run|day)")

    def read_amount(self, digits):
        return to_microdollars(".".join(digits.split(".")[:2]))


class AbsentDigitsReadAsZero(Engine):
    """Both halves of the amount are optional in its pattern, so "$/run" is a limit of $0."""

    breaks = "header.invalid"
    shorthand = re.compile(r"\$([0-9]*(?:\.[0-9]{1,6})?)/(run|day)")

    def read_amount(self, digits):
        return super().read_amount("0" + digits)
