"""Tallies that break `tally.rearm`."""

from .budget import Budget, TallyAdapter


class StartAtMaxIsUnfired(TallyAdapter):
    """`start()` gives a fired signal past the ceiling, but not exactly at it."""

    breaks = "tally.rearm"

    class Subject(Budget):
        def start(self):
            self._renew()
            if self._consumed > self._max or self._max == 0:
                self._fire_if_due()


class ZeroMaxIgnoresStart(TallyAdapter):
    """With `max=0`, `start()` fires nothing until something has been consumed."""

    breaks = "tally.rearm"

    class Subject(Budget):
        def start(self):
            self._renew()
            if self._consumed:
                self._fire_if_due()


class RearmsOnlyOnce(TallyAdapter):
    """A second `start()` in a row past the ceiling gives an unfired signal."""

    breaks = "tally.rearm"

    class Subject(Budget):
        _rearmed = False

        def _add(self, amount):
            self._rearmed = False
            super()._add(amount)

        def clear(self):
            self._rearmed = False
            super().clear()

        def start(self):
            self._renew()
            if not self._rearmed:
                self._rearmed = self._is_due()
                self._fire_if_due()


class ZeroChargeReturnsEarly(TallyAdapter):
    """Skips the ceiling check for an amount of 0, so `max=0` does not fire on it."""

    breaks = "tally.rearm"
    also = ("tally.ceiling",)

    class Subject(Budget):
        def consume(self, value):
            if amount := self._read_amount(self._extract(value)):
                self._add(amount)
                self._fire_if_due()


class RearmIsSkippedUnderALiveParent(TallyAdapter):
    """With a parent, `start()` checks only the parent, so a spent budget's signal is unfired."""

    breaks = "tally.rearm"
    # Not broken, but the fault needs a parent, so the kit names this rule beside the right one.
    also = ("tally.parent",)

    class Subject(Budget):
        def start(self):
            self._renew()
            if self._parent is None:
                self._fire_if_due()
