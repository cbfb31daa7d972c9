"""Tallies that break `tally.ceiling`."""

import math

from .budget import Budget, Signal, TallyAdapter


class FiresOnlyAboveMax(TallyAdapter):
    """A charge that lands exactly on the ceiling does not fire the signal; the next one does."""

    breaks = "tally.ceiling"
    also = ("tally.rearm", "tally.clear", "tally.compose", "tally.token_scope")

    class Subject(Budget):
        def consume(self, value):
            self._add(self._read_amount(self._extract(value)))
            if self._consumed > self._max:
                self._fire_if_due()


class FiresOnEveryLaterCharge(TallyAdapter):
    """Calls the listeners again for each charge after the ceiling."""

    breaks = "tally.ceiling"
    also = ("tally.reentrant",)

    class Subject(Budget):
        _heard = (None, ())

        def _exhaust(self):
            if not self._signal.aborted:
                self._heard = self._signal, list(self._signal.listeners)
                super()._exhaust()
            elif self._heard[0] is self._signal:
                # Put aside while they run, or a listener that charges would never return.
                heard, self._heard = self._heard, (None, ())
                for listener in heard[1]:
                    listener()
                self._heard = heard


class ListenerSeesTheOldTotal(TallyAdapter):
    """Fires before it adds the charge that reaches the ceiling."""

    breaks = "tally.ceiling"
    also = ("tally.reentrant",)

    class Subject(Budget):
        def _add(self, amount):
            if self._consumed + amount >= self._max:
                self._follow_parent()
                self._exhaust()
            super()._add(amount)


class NeedsStartBeforeItFires(TallyAdapter):
    """Never fires on exhaustion until `start()` or `clear()` has been called."""

    breaks = "tally.ceiling"
    also = ("tally.rearm", "tally.parent", "tally.compose", "tally.token_scope")

    class Subject(Budget):
        _armed = False

        def _renew(self):
            self._armed = True
            super()._renew()

        def _is_due(self):
            return self._armed and super()._is_due()


class NotExhaustedAtMax(TallyAdapter):
    """Fires at the ceiling, but `exhausted` is true only above it."""

    breaks = "tally.ceiling"

    class Subject(Budget):
        @property
        def exhausted(self):
            return self._consumed > self._max or self._max == 0


class DropsFractions(TallyAdapter):
    """Adds only the whole part of an amount."""

    breaks = "tally.ceiling"

    class Subject(Budget):
        def _add(self, amount):
            super()._add(amount if amount == math.inf else int(amount))


class NearlyAtMaxIsExhausted(TallyAdapter):
    """Compares with math.isclose, so a ceiling above a billion trips one unit early."""

    breaks = "tally.ceiling"

    class Subject(Budget):
        @property
        def exhausted(self):
            return self._is_due()

        def _is_due(self):
            return super()._is_due() or math.isclose(self._consumed, self._max)


class TotalRoundedToSixDecimals(TallyAdapter):
    """Rounds the total after each charge, so very small amounts never add up."""

    breaks = "tally.ceiling"

    class Subject(Budget):
        def _add(self, amount):
            self._consumed = round(self._consumed + amount, 6)


class FalsyValueIsNotCharged(TallyAdapter):
    """Charges nothing for None, 0 or an empty value, whatever the extractor would make of it."""

    breaks = "tally.ceiling"

    class Subject(Budget):
        def consume(self, value):
            if value:
                super().consume(value)
            else:
                self._fire_if_due()


class EveryOtherListenerIsSkipped(TallyAdapter):
    """Removes listeners from the list that it is walking, so the second is never called."""

    breaks = "tally.ceiling"
    also = ("tally.no_retention", "tally.parent", "tally.compose")

    class Subject(Budget):
        class Skipping(Signal):
            def notify(self):
                for listener in self.listeners:
                    self.listeners.remove(listener)
                    listener()

        def _new_signal(self):
            return self.Skipping()


class UnreadSignalMissesExhaustion(TallyAdapter):
    """Fires from `consume` only a signal that somebody has read."""

    breaks = "tally.ceiling"
    also = ("tally.rearm", "tally.parent")

    class Subject(Budget):
        _read = None

        @property
        def signal(self):
            self._read = self._signal
            return self._signal

        def consume(self, value):
            self._add(self._read_amount(self._extract(value)))
            if self._read is self._signal:
                self._fire_if_due()


class ChargesDroppedUnderAnAbortedParent(TallyAdapter):
    """Ignores charges once the parent has aborted."""

    breaks = "tally.ceiling"
    also = ("tally.parent", "tally.cumulative")

    class Subject(Budget):
        def _add(self, amount):
            if not self._parent_aborted():
                super()._add(amount)


class FractionalCeilingFiresLate(TallyAdapter):
    """Rounds the ceiling up for the signal, so under a `max` of 0.5 it fires only at 1."""

    breaks = "tally.ceiling"
    also = ("tally.rearm",)

    class Subject(Budget):
        def _is_due(self):
            return self._consumed >= math.ceil(self._max)


class ExhaustedIsSetAfterTheListeners(TallyAdapter):
    """A listener sees the new total, but `exhausted` is false until it returns."""

    breaks = "tally.ceiling"

    class Subject(Budget):
        _announcing = False

        @property
        def exhausted(self):
            return super().exhausted and not self._announcing

        def _exhaust(self):
            self._announcing = True
            try:
                super()._exhaust()
            finally:
                self._announcing = False


class ParentsAbortCallsListenersAgain(TallyAdapter):
    """After exhaustion, a parent's abort keeps the reason but calls the listeners a second time."""

    breaks = "tally.ceiling"
    also = ("tally.parent",)

    class Subject(Budget):
        _called = (None, ())

        def _exhaust(self):
            if not self._signal.aborted:
                self._called = self._signal, list(self._signal.listeners)
            super()._exhaust()

        def _on_parent_abort(self):
            signal, listeners = self._called
            super()._on_parent_abort()
            if signal is self._signal:
                for listener in listeners:
                    listener()


class ParentsAbortHidesExhaustion(TallyAdapter):
    """Sets `exhausted` only when it fires the signal, so never after the parent got there first."""

    breaks = "tally.ceiling"
    # Not broken, but the fault needs a parent, so the kit names this rule beside the right one.
    also = ("tally.parent",)

    class Subject(Budget):
        _preempted = False

        @property
        def exhausted(self):
            return super().exhausted and not self._preempted

        def _add(self, amount):
            self._preempted |= self._signal.aborted and self._consumed < self._max
            super()._add(amount)

        def clear(self):
            self._preempted = False
            super().clear()


class SameUsageObjectIsChargedOnce(TallyAdapter):
    """Takes the very same mapping twice in a row as a repeated event, and skips the second."""

    breaks = "tally.ceiling"
    also = ("tally.token_scope",)

    class Subject(Budget):
        _last = None

        def consume(self, value):
            if isinstance(value, dict) and value is self._last:
                return
            self._last = value
            super().consume(value)


class AmountIsCachedForTheSameObject(TallyAdapter):
    """Reuses the last amount when given the same object, though its caller has updated it."""

    breaks = "tally.ceiling"
    also = ("tally.token_scope",)

    class Subject(Budget):
        _last = None

        def consume(self, value):
            if self._last is None or self._last[0] is not value:
                self._last = value, self._read_amount(self._extract(value))
            self._add(self._last[1])
            self._fire_if_due()


class NearlyAtTheCeilingCountsAsThere(TallyAdapter):
    """Compares with `isclose`, so a ceiling in the billions fires a unit or more early."""

    breaks = "tally.ceiling"

    class Subject(Budget):
        def _is_due(self):
            return super()._is_due() or math.isclose(self._consumed, self._max)
