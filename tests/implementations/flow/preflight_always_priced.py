"""Flow engines that break `preflight.always_priced`."""

from .bases import FreeWhenUnchecked


class PricesMatterOnlyWithAHeader(FreeWhenUnchecked):
    """Skips the price check when the flow has no header."""

    breaks = "preflight.always_priced"
    shows_in_journal = True

    def models_to_price(self):
        return self.models_used() if self.has_header() else []


class PricesIgnoredWithoutDollars(FreeWhenUnchecked):
    """Skips the price check under a header that sets no dollars."""

    breaks = "preflight.always_priced"
    shows_in_journal = True

    def models_to_price(self):
        sets_no_dollars = self.has_header() and self.limit.microdollars is None
        return [] if sets_no_dollars else self.models_used()
