"""Flow engines that break `header.shorthand`."""

import json
import re
from dataclasses import replace

from ..meter import to_microdollars
from .engine import BadHeader, Engine
from .memoizing import HasACache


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


class AmountLosesTrailingZeros(Engine):
    """Tidies an amount that has a point with rstrip(".0"), so "$10.00" is one dollar."""

    breaks = "header.shorthand"
    also = ("gate.under", "gate.equality", "gate.refusal")
    shows_in_journal = True

    def read_amount(self, digits):
        return super().read_amount((digits.rstrip(".0") or "0") if "." in digits else digits)


class LimitSaturatesAt32Bits(Engine):
    """Holds a shorthand's microdollars in a signed 32-bit integer, which ends near $2,147."""

    breaks = "header.shorthand"
    also = ("gate.under", "gate.equality", "gate.refusal")
    shows_in_journal = True

    def read_amount(self, digits):
        return min(super().read_amount(digits), 2**31 - 1)


class EditedHeaderIsIgnored(Engine):
    """Caches a flow's shorthand by the flow's name, so a changed amount has no effect."""

    breaks = "header.shorthand"
    also = ("gate.under", "gate.exceeded", "gate.refusal")
    shows_in_journal = True

    def read_shorthand(self, text):
        limit = super().read_shorthand(text)
        path = self.world.state_dir / "amounts.json"
        cache = json.loads(path.read_text()) if path.exists() else {}
        amount = cache.setdefault(f"{self.flow['name']}/{limit.window}", limit.microdollars)
        path.write_text(json.dumps(cache))
        return replace(limit, microdollars=amount)


class AmountFollowsJsonGrammar(Engine):
    """Reads the amount as a JSON number, and so refuses a leading zero, as in "$05/run"."""

    breaks = "header.shorthand"

    def read_amount(self, digits):
        try:
            json.loads(digits)
        except ValueError as error:
            raise BadHeader(f"{digits} is not a number") from error
        return super().read_amount(digits)


class DecimalsComeInTwosOrMore(Engine):
    """Expects at least cents after the point, and so refuses "$0.5/run"."""

    breaks = "header.shorthand"
    shorthand = re.compile(r"\$([0-9]+(?:\.[0-9]{2,6})?)/(run|day)")


class AmountKeepsSixSignificantDigits(Engine):
    """Tidies the amount with the `g` format, so $12.345678 is enforced as $12.3457."""

    breaks = "header.shorthand"
    also = ("gate.equality", "gate.exact", "gate.exceeded", "gate.under", "gate.refusal")

    def read_amount(self, digits):
        return to_microdollars(f"{float(digits):g}")


class EditedAmountIsServedFromTheCache(HasACache):
    """Caches the parsed amount under the flow's name, so an edit waits for a restart."""

    breaks = "header.shorthand"
    also = ("gate.exceeded", "gate.under", "gate.refusal")

    def read_amount(self, digits):
        return self.cached(self.flow["name"], lambda: to_microdollars(digits))


class AmountKeepsSixDigits(Engine):
    """Tidies the amount with the `g` format, which turns $1.234567 into $1.23457."""

    breaks = "header.shorthand"
    also = ("gate.equality", "gate.exact", "gate.refusal")

    def read_amount(self, digits):
        return super().read_amount(f"{float(digits):g}")
