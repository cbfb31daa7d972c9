"""Day windows other than the local one, to mix into an engine or a guard."""

from .meter import DAY_MS, Spend


class UtcDays:
    def day_of(self, at_ms):
        return at_ms // DAY_MS


class FixedWindow:
    """A window opens with a charge and closes 24 hours later."""

    def has_closed(self, window, at_ms):
        return at_ms - window[0].at_ms > DAY_MS

    def day_total(self):
        window = []
        for charge in self.charges:
            if window and self.has_closed(window, charge.at_ms):
                window = []
            window.append(charge)
        if window and self.has_closed(window, self.now_ms()):
            window = []
        return sum((charge.spend for charge in window), Spend())


class IdleWindow(FixedWindow):
    """A window closes only after 24 hours with no charge."""

    def has_closed(self, window, at_ms):
        return at_ms - window[-1].at_ms > DAY_MS


class SlidingWindow:
    """Each charge counts for 24 hours."""

    def day_total(self):
        since_ms = self.now_ms() - DAY_MS
        return sum((charge.spend for charge in self.charges if charge.at_ms >= since_ms), Spend())
