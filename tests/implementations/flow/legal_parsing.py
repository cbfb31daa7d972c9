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
