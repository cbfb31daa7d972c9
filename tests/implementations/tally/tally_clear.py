"""Tallies that break `tally.clear`."""

from .budget import Budget, TallyAdapter


class ClearKeepsTheFiredSignal(TallyAdapter):
    """`clear()` resets the total, but keeps a signal that has fired."""

    breaks = "tally.clear"
    also = ("tally.reentrant",)

    class Subject(Budget):
        def clear(self):
            self._consumed = 0
            if self._parent_aborted() or not self._signal.aborted:
                self._renew()


class ClearUnfiresTheOldSignal(TallyAdapter):
    """`clear()` makes a new signal, and also marks the old one as not fired."""

    breaks = "tally.clear"
    also = ("tally.parent",)

    class Subject(Budget):
        def clear(self):
            old = self._signal
            super().clear()
            old.aborted = False


class ClearCarriesTheOvershoot(TallyAdapter):
    """`clear()` keeps whatever was consumed beyond the ceiling."""

    breaks = "tally.clear"

    class Subject(Budget):
        def clear(self):
            self._consumed = max(self._consumed - self._max, 0)
            self._renew()


class FiresLateAfterClearThenStart(TallyAdapter):
    """Misses the ceiling in four operations: consume(1), clear(), start(), consume(max)."""

    breaks = "tally.clear"
    also = ("tally.ceiling",)

    class Subject(Budget):
        _state = None

        def clear(self):
            self._state = "cleared" if self._consumed else None
            super().clear()

        def start(self):
            self._state = "late" if self._state == "cleared" else None
            super().start()

        def consume(self, value):
            self._add(self._read_amount(self._extract(value)))
            state, self._state = self._state, None
            if state != "late":
                self._fire_if_due()


class ClearOnAnEmptyTallyDoesNothing(TallyAdapter):
    """`clear()` returns early when the total is already 0, and keeps the signal."""

    breaks = "tally.clear"

    class Subject(Budget):
        def clear(self):
            if self._consumed:
                super().clear()


class RemainingIsStaleAfterClear(TallyAdapter):
    """Caches `remaining` in `consume` and `start`, but not in `clear`."""

    breaks = "tally.clear"
    also = ("tally.cumulative",)

    class Subject(Budget):
        _left = None

        @property
        def remaining(self):
            return self._max if self._left is None else self._left

        def _fire_if_due(self):
            self._left = super().remaining
            super()._fire_if_due()


class SecondClearSubtractsTooLittle(TallyAdapter):
    """Keeps a lifetime total and an offset, and `clear()` sets the offset instead of adding."""

    breaks = "tally.clear"

    class Subject(Budget):
        _offset = 0

        def clear(self):
            lifetime = self._offset + self._consumed
            self._offset = self._consumed
            self._consumed = lifetime - self._offset
            self._renew()


class ClearUnderAnAbortedParentKeepsTheTotal(TallyAdapter):
    """Once the parent has aborted, `clear()` makes a new signal but resets nothing."""

    breaks = "tally.clear"
    # Not broken, but the fault needs a parent, so the kit names this rule beside the right one.
    also = ("tally.parent",)

    class Subject(Budget):
        def clear(self):
            if self._parent_aborted():
                self._renew()
            else:
                super().clear()


class ClearDoesNothingAtZero(TallyAdapter):
    """Returns early from `clear` when nothing was consumed, and so keeps the old signal."""

    breaks = "tally.clear"

    class Subject(Budget):
        def clear(self):
            if self._consumed:
                super().clear()


class ClearSkipsAnUnusedBudget(TallyAdapter):
    """With nothing consumed, `clear()` returns early and makes no new signal."""

    breaks = "tally.clear"

    class Subject(Budget):
        def clear(self):
            if self._consumed:
                super().clear()
