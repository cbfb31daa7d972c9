"""Engines that misread the budget header."""

import math
import re
from dataclasses import replace

from .engine import BadHeader, Engine
from .meter import Limit


class ShorthandKeepsOnlyCents(Engine):
    """Cuts a shorthand amount after its second decimal."""

    breaks = "header.shorthand"
    also = ("gate.under", "gate.equality", "gate.exact", "gate.refusal")
    shows_in_journal = True

    def read_amount(self, digits):
        return super().read_amount(digits) // 10_000 * 10_000


class RefusesSixDecimals(Engine):
    """Takes five decimals at most in a shorthand amount."""

    breaks = "header.shorthand"
    shorthand = re.compile(r"\$([0-9]+(?:\.[0-9]{1,5})?)/(run|day)")


class MinutesAreMilliseconds(Engine):
    """Reads a wallclock limit of "2m" as two milliseconds."""

    breaks = "header.object"
    also = ("gate.under", "gate.equality", "gate.refusal")
    shows_in_journal = True
    units_ms = Engine.units_ms | {"m": 1}


class RefusesHours(Engine):
    """Does not know the wallclock unit "h"."""

    breaks = "header.object"
    units_ms = {unit: ms for unit, ms in Engine.units_ms.items() if unit != "h"}


class ObjectLimitIsDaily(Engine):
    """Gives an object header the day as its window."""

    breaks = "header.object"
    also = ("window.run", "gate.under", "gate.refusal")
    shows_in_journal = True

    def read_object(self, header):
        return replace(super().read_object(header), window="day")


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


class ObjectTakesNanDollars(Engine):
    """Accepts {"dollars": NaN}, which no total is ever above."""

    breaks = "header.values"
    shows_in_journal = True

    def read_dollars(self, value):
        is_nan = isinstance(value, float) and math.isnan(value)
        return value if is_nan else super().read_dollars(value)


class BooleanIsANumber(Engine):
    """Reads true as 1 and false as 0."""

    breaks = "header.values"
    shows_in_journal = True

    def read_number(self, value):
        return int(value) if isinstance(value, bool) else super().read_number(value)


class IgnoresMisspeltKey(Engine):
    """Drops an unknown key that stands beside a known one."""

    breaks = "header.values"
    shows_in_journal = True

    def read_object(self, header):
        return super().read_object({key: header[key] for key in self.header_keys & set(header)})


class DropsUnreadableWallclock(Engine):
    """Takes a wallclock of "soon" as no limit on time."""

    breaks = "header.values"
    shows_in_journal = True

    def read_wallclock(self, value):
        try:
            return super().read_wallclock(value)
        except BadHeader:
            return None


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
