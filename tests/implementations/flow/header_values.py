"""Flow engines that break `header.values`."""

import math
import re

from .engine import BadHeader, Engine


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


class NegativeTokensMeanUnlimited(Engine):
    """Takes a negative `tokens` as no limit on tokens."""

    breaks = "header.values"
    shows_in_journal = True

    def read_tokens(self, value):
        return None if type(value) is int and value < 0 else super().read_tokens(value)


class UnknownUnitIsSeconds(Engine):
    """Reads a wallclock with an unknown unit or none, such as "2weeks", as seconds."""

    breaks = "header.values"
    shows_in_journal = True

    def read_wallclock(self, value):
        match = isinstance(value, str) and re.fullmatch(r"([0-9]+)([a-z]*)", value)
        if match and match[2] not in self.units_ms:
            return int(match[1]) * 1000
        return super().read_wallclock(value)


class WallclockLosesItsMinusSign(Engine):
    """Reads a wallclock of "-5s" as five seconds."""

    breaks = "header.values"

    def read_wallclock(self, value):
        return super().read_wallclock(value.lstrip("-") if isinstance(value, str) else value)


class QuotedTokensAreCoerced(Engine):
    """Accepts a string of digits for `tokens`, though not for `dollars`."""

    breaks = "header.values"

    def read_tokens(self, value):
        quoted = isinstance(value, str) and value.isdecimal()
        return super().read_tokens(int(value) if quoted else value)


class WindowKeyIsToleratedAndIgnored(Engine):
    """Lets `window` through beside a known key, because its own limit has a field of that name."""

    breaks = "header.values"

    def read_object(self, header):
        return super().read_object({key: header[key] for key in header if key != "window"})


class OneGoodValueExcusesTheRest(Engine):
    """Drops a bad number if another limit can be read, as in {"dollars": -1, "tokens": 500}."""

    breaks = "header.values"

    def read_object(self, header):
        kept = dict(header)
        for key, read in (("dollars", self.read_dollars), ("tokens", self.read_tokens)):
            try:
                read(header.get(key, 0))
            except BadHeader:
                del kept[key]
        return super().read_object(kept)


class DurationIsFoundAnywhereInTheText(Engine):
    """Searches for a duration instead of matching one, so `-5m` is five minutes."""

    breaks = "header.values"

    def read_wallclock(self, value):
        found = isinstance(value, str) and re.search(r"[0-9]+[a-z]+", value)
        return super().read_wallclock(found[0] if found else value)


class BlankValueMeansNotSet(Engine):
    """Takes an empty string, as from an unset variable, to mean that there is no such limit."""

    breaks = "header.values"

    def read_object(self, header):
        given = {
            key: value
            for key, value in header.items()
            if value != "" or key not in self.header_keys
        }
        return super().read_object(given)


class ValidatesOneKeyOfSeveral(Engine):
    """An if/elif chain validates `dollars` or else `tokens`. Tokens beside dollars are coerced."""

    breaks = "header.values"

    def read_tokens(self, value):
        if "dollars" not in self.flow["budget"]:
            return super().read_tokens(value)
        try:
            return int(value)
        except (TypeError, ValueError, OverflowError):
            return None
