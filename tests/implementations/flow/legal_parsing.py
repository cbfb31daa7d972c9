"""Flow engines that are unusual but right: parsing."""

import re

from ..meter import Limit, to_microdollars
from .engine import BadHeader, Engine


class TidiesAHeaderBeforeReadingIt(Engine):
    """Reads grouped thousands, spaces, capitals, a bare point and an exponent as meant."""

    legal = True
    lenient = re.compile(
        r"\s*\$([1-9][0-9]{0,2}(?:,[0-9]{3})+|\.[0-9]{1,6}|[0-9]e[0-9]|[0-9]+(?:\.[0-9]{1,6})?)"
        r" ?/ ?([Rr]un|[Dd]ay)\s*"
    )

    def read_shorthand(self, text):
        match = self.lenient.fullmatch(text)
        if not match:
            raise BadHeader("write $<amount>/run or $<amount>/day")
        return Limit(to_microdollars(match[1].replace(",", "")), window=match[2].lower())


class ForgivingHeaderFullReport(Engine):
    """Reads near misses as meant, and reports a bad header together with the last unpriced model.

    A run that is refused at preflight leaves an entry.
    """

    legal = True
    grouped = re.compile(r"\$[1-9][0-9]{0,2}(,[0-9]{3})+(\.[0-9]+)?/[a-z]+")

    def read_shorthand(self, text):
        text = re.sub(r" */ *", "/", text.strip()).lower()
        if self.grouped.fullmatch(text):
            text = text.replace(",", "")
        return super().read_shorthand(re.sub(r"^\$\.", "$0.", text))

    def preflight(self):
        return self.price_refusals()[-1:] + self.header_refusals()

    def note_refused(self, refusals):
        self.write("run.rejected", reasons=[refusal["kind"] for refusal in refusals])
