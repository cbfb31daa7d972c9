"""Tallies that break `tally.reentrant`."""

from .budget import Budget, TallyAdapter


class ListenersChargeIsLost(TallyAdapter):
    """Drops a charge that a listener makes while the signal fires."""

    breaks = "tally.reentrant"

    class Subject(Budget):
        _firing = False

        def _exhaust(self):
            self._firing = True
            try:
                super()._exhaust()
            finally:
                self._firing = False

        def consume(self, value):
            if not self._firing:
                super().consume(value)


class ListenersClearIsUndone(TallyAdapter):
    """Writes the total back after firing, over a listener's `clear()`."""

    breaks = "tally.reentrant"

    class Subject(Budget):
        def _exhaust(self):
            total = self._consumed
            super()._exhaust()
            self._consumed = max(self._consumed, total)


class ListenersStartIsOverwritten(TallyAdapter):
    """Stores the fired signal again after its listeners, over one that a listener renewed."""

    breaks = "tally.reentrant"

    class Subject(Budget):
        def _exhaust(self):
            signal = self._signal
            super()._exhaust()
            self._signal = signal


class ListenerCannotExhaustTheNextRound(TallyAdapter):
    """Fires nothing while it is firing, so a listener's `clear()` then `consume(max)` is quiet."""

    breaks = "tally.reentrant"

    class Subject(Budget):
        _charging = False

        def consume(self, value):
            self._add(self._read_amount(self._extract(value)))
            if not self._charging:
                self._charging = True
                try:
                    self._fire_if_due()
                finally:
                    self._charging = False


class ChargeDuringAParentsAbortIsLost(TallyAdapter):
    """Puts the total back after relaying a parent's abort, over a charge that a listener made."""

    breaks = "tally.reentrant"

    class Subject(Budget):
        def _on_parent_abort(self):
            consumed = self._consumed
            super()._on_parent_abort()
            self._consumed = consumed


class StartInAListenerIsNotRearmed(TallyAdapter):
    """Never fires while it is firing, so `start()` in a listener gives an unfired signal."""

    breaks = "tally.reentrant"

    class Subject(Budget):
        _firing = False

        def start(self):
            self._renew()
            if not self._firing:
                self._fire_if_due()

        def _exhaust(self):
            outer, self._firing = self._firing, True
            try:
                super()._exhaust()
            finally:
                self._firing = outer


class ListenersChargesShareOneSlot(TallyAdapter):
    """Parks a charge made during the firing in a single slot, so of two only the last is added."""

    breaks = "tally.reentrant"

    class Subject(Budget):
        _firing = False
        _parked = 0

        def _add(self, amount):
            if self._firing:
                self._consumed -= self._parked
                self._parked = amount
            super()._add(amount)

        def clear(self):
            self._parked = 0
            super().clear()

        def _exhaust(self):
            if self._firing:
                super()._exhaust()
                return
            self._firing, self._parked = True, 0
            try:
                super()._exhaust()
            finally:
                self._firing = False
