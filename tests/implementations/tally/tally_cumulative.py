"""Tallies that break `tally.cumulative`."""

import math

from .budget import AbortError, Budget, Signal, TallyAdapter


class StopsCountingOnceExhausted(TallyAdapter):
    """Ignores charges after the one that reached the ceiling."""

    breaks = "tally.cumulative"
    also = ("tally.ceiling", "tally.reentrant")

    class Subject(Budget):
        def _add(self, amount):
            if not self.exhausted:
                super()._add(amount)


class RemainingGoesNegative(TallyAdapter):
    """`remaining` falls below 0."""

    breaks = "tally.cumulative"

    class Subject(Budget):
        @property
        def remaining(self):
            return self._max - self._consumed


class SecondStartResetsTheTotal(TallyAdapter):
    """Two calls of `start()` in a row, below the ceiling, set the total to 0."""

    breaks = "tally.cumulative"

    class Subject(Budget):
        _just_started = False

        def _add(self, amount):
            self._just_started = False
            super()._add(amount)

        def start(self):
            if self._just_started and not self.exhausted:
                self._consumed = 0
            self._just_started = True
            super().start()


class StartKeepsAnUnfiredSignal(TallyAdapter):
    """`start()` makes a new signal only if the old one has fired."""

    breaks = "tally.cumulative"

    class Subject(Budget):
        def start(self):
            if self._signal.aborted:
                self._renew()
            self._fire_if_due()


class ChargesFireTheReplacedSignal(TallyAdapter):
    """Exhaustion also fires the signal that `start()` replaced."""

    breaks = "tally.cumulative"

    class Subject(Budget):
        _replaced = None

        def start(self):
            self._replaced = self._signal
            super().start()

        def _exhaust(self):
            if self._replaced is not None and self._consumed:
                self._replaced.fire(AbortError())
            super()._exhaust()


class StartDropsTheOvershoot(TallyAdapter):
    """`start()` cuts a total that is past the ceiling back to it."""

    breaks = "tally.cumulative"

    class Subject(Budget):
        def start(self):
            self._consumed = min(self._consumed, self._max)
            super().start()


class StartMovesTheListeners(TallyAdapter):
    """`start()` hands the old signal's listeners to the new one, so later charges call them."""

    breaks = "tally.cumulative"
    also = ("tally.parent",)

    class Subject(Budget):
        def start(self):
            old = self._signal
            self._renew()
            for listener in old.listeners:
                self._signal.add_listener(listener)
            old.listeners = []
            self._fire_if_due()


class UnfiredSignalsAreRecycled(TallyAdapter):
    """Keeps a replaced, unfired signal as a spare, so a second renewal hands an old one back."""

    breaks = "tally.cumulative"
    also = ("tally.clear",)

    class Subject(Budget):
        _signal = _spare = None

        def _new_signal(self):
            spare, self._spare = self._spare, self._signal
            if spare is None or spare.aborted:
                return Signal()
            spare.listeners.clear()
            return spare


class StartAfterClearRestoresTheCheckpoint(TallyAdapter):
    """`start()` notes the total and never lets it fall, so start, clear, start brings it back."""

    breaks = "tally.cumulative"
    also = ("tally.clear",)

    class Subject(Budget):
        _checkpoint = 0

        def start(self):
            self._checkpoint = self._consumed = max(self._consumed, self._checkpoint)
            super().start()


class OneChargeIsCappedAtMax(TallyAdapter):
    """Lets the total pass `max`, but cuts any single charge down to a positive `max`."""

    breaks = "tally.cumulative"
    also = ("tally.ceiling",)

    class Subject(Budget):
        def _add(self, amount):
            super()._add(min(amount, self._max or amount))


class RemainingIsAWholeNumber(TallyAdapter):
    """Keeps fractions in `consumed`, but rounds `remaining` down."""

    breaks = "tally.cumulative"

    class Subject(Budget):
        @property
        def remaining(self):
            return math.floor(super().remaining)


class SpentRestartsShareOneSignal(TallyAdapter):
    """Keeps the signal that `start()` made already fired, so a second such start makes none."""

    breaks = "tally.cumulative"

    class Subject(Budget):
        _born_spent = None

        def start(self):
            if self._signal is not self._born_spent:
                super().start()
                self._born_spent = self._signal if self._is_due() else None
