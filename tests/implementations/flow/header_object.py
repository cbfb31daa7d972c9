"""Flow engines that break `header.object`."""

import math
import re
from dataclasses import replace
from datetime import timedelta

from .engine import BadHeader, Engine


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


class TinyDollarsAreRefused(Engine):
    """Validates `dollars` as text, and so refuses 0.00005, which prints as 5e-05."""

    breaks = "header.object"

    def read_dollars(self, value):
        microdollars = super().read_dollars(value)
        self.read_shorthand(f"${value}/run")
        return microdollars


class DurationIsATimeOfDay(Engine):
    """Holds a wallclock limit to the fields of a clock, and so refuses "90s", "60m" and "24h"."""

    breaks = "header.object"

    def read_wallclock(self, value):
        milliseconds = super().read_wallclock(value)
        digits, unit = re.fullmatch(r"([0-9]+)([a-z]+)", value).groups()
        if int(digits) >= {"s": 60, "m": 60, "h": 24}.get(unit, math.inf):
            raise BadHeader(f"{value!r} is out of range")
        return milliseconds


class IntegerDollarsAreNotConverted(Engine):
    """Takes an integer `dollars` to be in microdollars already, and converts only floats."""

    breaks = "header.object"
    also = ("gate.under", "gate.equality", "gate.refusal")

    def read_dollars(self, value):
        return self.read_number(value) if type(value) is int else super().read_dollars(value)


class SmallDollarsPrintWithAnExponent(Engine):
    """Checks the printed number against the shorthand, which refuses 0.00005 as `5e-05`."""

    breaks = "header.object"

    def read_dollars(self, value):
        return self.read_shorthand(f"${self.read_number(value)}/run").microdollars


class DurationLosesItsWholeDays(Engine):
    """Reads a timedelta's `seconds` and `microseconds` but not its `days`, so 36h is 12h."""

    breaks = "header.object"
    also = ("gate.under", "gate.dimensions", "gate.refusal")

    def read_wallclock(self, value):
        span = timedelta(milliseconds=super().read_wallclock(value))
        return span.seconds * 1000 + span.microseconds // 1000


class DurationLosesWholeDays(Engine):
    """Reads `seconds` from a timedelta, not `total_seconds()`, so "25h" is one hour."""

    breaks = "header.object"
    also = ("gate.under",)

    def read_wallclock(self, value):
        span = timedelta(milliseconds=super().read_wallclock(value))
        return span.seconds * 1000 + span.microseconds // 1000
