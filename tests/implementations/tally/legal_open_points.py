"""Tallies that take each side of the points that the contracts leave open."""

import math
import uuid
import weakref
from contextlib import suppress

from .budget import AbortError, Budget, Signal, TallyAdapter


class PlainTally(TallyAdapter):
    """Takes the base tally's side of every open point."""

    legal = True


class ZeroMaxFiresFromBirth(TallyAdapter):
    """With `max=0`, the first signal and the one after `clear()` have already fired."""

    legal = True

    class Subject(Budget):
        def __init__(self, **options):
            super().__init__(**options)
            self._fire_if_due()

        def clear(self):
            super().clear()
            self._fire_if_due()


class ParentFiresReplacedSignals(TallyAdapter):
    """A parent's abort also fires the replaced signals that anybody can still observe."""

    legal = True

    class Subject(Budget):
        def __init__(self, **options):
            self._replaced, self._listened_to = weakref.WeakSet(), []
            super().__init__(**options)

        def _renew(self):
            self._replaced.add(self._signal)
            if self._signal.listeners:
                self._listened_to.append(self._signal)
            super()._renew()

        def _on_parent_abort(self):
            super()._on_parent_abort()
            for signal in list(self._replaced):
                signal.fire(self._parent.reason)


class ExhaustionOutranksTheParent(TallyAdapter):
    """When exhausted under an aborted parent, `start()` gives a signal with an `AbortError`."""

    legal = True

    class Subject(Budget):
        def _renew(self):
            super()._renew()
            if self._parent_aborted() and self._consumed and self.exhausted:
                self._signal.reason = AbortError("the budget is exhausted")


class CombinationHearsFirst(TallyAdapter):
    """A combination keeps the first reason even when that source's listener aborts another."""

    legal = True

    def join(self, source, combined):
        if source.aborted or not isinstance(source, Signal):
            super().join(source, combined)
        else:
            source.listeners.insert(0, lambda: combined.fire(source.reason))


class IgnoresBadCharges(TallyAdapter):
    """Drops a negative or NaN amount without raising."""

    legal = True

    class Subject(Budget):
        def consume(self, value):
            amount = self._extract(value)
            if amount >= 0:
                self._add(amount)
                self._fire_if_due()


class UppercaseIdAndOwnErrors(TallyAdapter):
    """Writes its UUID in capitals, and raises its own error types for a bad option."""

    legal = True

    class Subject(Budget):
        class _NotCallable(TypeError):
            pass

        def _new_id(self):
            return str(uuid.uuid4()).upper()

        def _read_max(self, ceiling):
            if not 0 <= ceiling < math.inf:
                raise ArithmeticError(ceiling)
            return ceiling

        def _read_extractor(self, extractor):
            if not callable(extractor):
                raise self._NotCallable(extractor)
            return extractor


class ExtractorCalledTwice(TallyAdapter):
    """Calls the extractor once to validate and once to charge, as a function allows."""

    legal = True

    class Subject(Budget):
        def consume(self, value):
            self._read_amount(self._extract(value))
            super().consume(value)


class TallyThatSwallowsItsExtractorsErrors(TallyAdapter):
    legal = "a bad charge or a failing extractor is passed over, and the totals are floats"

    class Subject(Budget):
        @property
        def consumed(self):
            total = super().consumed
            return float(total) if type(total) is int and total < 2**53 else total

        def consume(self, value):
            amount = None
            with suppress(Exception):
                amount = self._read_amount(self._extract(value))
            if amount is not None:
                self._add(amount)
                self._fire_if_due()


class ShrugsAtBadInput(TallyAdapter):
    """Ignores a bad amount and an assignment to `id`. With `max=0` it is fired from birth."""

    legal = True

    class Subject(Budget):
        def __init__(self, **options):
            super().__init__(**options)
            self._fire_if_due()

        @Budget.id.setter
        def id(self, value):
            """The id never changes."""

        def _read_amount(self, amount):
            return amount if amount >= 0 else 0
