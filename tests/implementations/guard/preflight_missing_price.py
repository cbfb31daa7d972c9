"""Guards that break `preflight.missing_price`."""

import re

from ..meter import PRICES
from .guard import Guard, GuardAdapter


class GuardChargesNothingForUnpriced(GuardAdapter):
    """Lets a model that has no price run at $0."""

    breaks = "preflight.missing_price"

    class Subject(Guard):
        def price(self, model):
            return PRICES.get(model, (0, 0))


class GuardGuessesAPrice(GuardAdapter):
    """Charges a model that has no price at a default rate."""

    breaks = "preflight.missing_price"

    class Subject(Guard):
        def price(self, model):
            return PRICES.get(model, PRICES["claude-sonnet-4-6"])


class GuardChecksOnlyItsFirstModel(GuardAdapter):
    """Once it has seen a priced model, lets an unpriced one run at $0."""

    breaks = "preflight.missing_price"

    class Subject(Guard):
        checked = False

        def check_price(self, model):
            if not self.checked:
                super().check_price(model)
            self.checked = True

        def usage_cost(self, usage):
            return super().usage_cost(usage) if self.price(usage.model) else 0


class GuardStripsADateSuffix(GuardAdapter):
    """Prices a name that ends in a date or "-latest" at the row without that ending."""

    breaks = "preflight.missing_price"

    class Subject(Guard):
        def price(self, model):
            return super().price(re.sub(r"-([0-9]{8}|latest)\Z", "", model))


class GuardCompletesAShortName(GuardAdapter):
    """Prices a name such as "claude-opus" at the one row that begins with it."""

    breaks = "preflight.missing_price"

    class Subject(Guard):
        def price(self, model):
            rows = [row for name, row in self.price_table().items() if name.startswith(model)]
            return rows[0] if len(rows) == 1 else None


class GuardResolvesLatest(GuardAdapter):
    """Takes "-latest" off a name, and so prices a model that has no row."""

    breaks = "preflight.missing_price"

    class Subject(Guard):
        def price(self, model):
            return super().price(model.removesuffix("-latest"))


class DatedNameTakesTheUndatedPrice(GuardAdapter):
    """Strips a date from the end of a name, and so guesses a price for a model that has none."""

    breaks = "preflight.missing_price"

    class Subject(Guard):
        def price(self, model):
            return super().price(re.sub(r"[-@][0-9]{4}-?[0-9]{2}-?[0-9]{2}$", "", model))


class ModelNameIsUsedAsAPattern(GuardAdapter):
    """Lets a dot in the name match any character, so `claude-opus-4.7` finds a price."""

    breaks = "preflight.missing_price"

    class Subject(Guard):
        def price(self, model):
            pattern = ".".join(map(re.escape, model.split(".")))
            rows = self.price_table().items()
            return next((price for name, price in rows if re.fullmatch(pattern, name)), None)
