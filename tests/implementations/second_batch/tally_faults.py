"""Tallies with one fault each, most of which show only in a corner."""

import math
import uuid
import weakref

from ..tally import AbortError, Budget, Signal, TallyAdapter


class ExportDiffersInCase(TallyAdapter):
    """Exports `TokenBudgetoptions` where the guide lists `TokenBudgetOptions`."""

    breaks = "tally.surface"
    exports = tuple(
        name.replace("TokenBudgetOptions", "TokenBudgetoptions") for name in TallyAdapter.exports
    )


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


class SiblingTakesTheParentsSlot(TallyAdapter):
    """Keeps one budget for each parent, so only the newest of two hears the abort."""

    breaks = "tally.parent"
    also = ("tally.no_retention",)

    class Subject(Budget):
        _newest = {}

        def _subscribe(self):
            self._newest[id(self._parent)] = weakref.ref(self)
            super()._subscribe()

        def _on_parent_abort(self):
            if self._newest[id(self._parent)]() is self:
                super()._on_parent_abort()


class ExhaustionUnsubscribesForGood(TallyAdapter):
    """Stops listening to the parent at exhaustion, and does not listen again after `clear()`."""

    breaks = "tally.parent"

    class Subject(Budget):
        _listening = True

        def _exhaust(self):
            self._listening = False
            super()._exhaust()

        def _on_parent_abort(self):
            if self._listening:
                super()._on_parent_abort()


class FalsyParentReasonIsReplaced(TallyAdapter):
    """Replaces a parent's reason of 0, False or "" with an `AbortError`."""

    breaks = "tally.parent"

    class Subject(Budget):
        def _parent_reason(self):
            return self._parent.reason or AbortError("aborted")


class ChargesDroppedUnderAnAbortedParent(TallyAdapter):
    """Ignores charges once the parent has aborted."""

    breaks = "tally.ceiling"
    also = ("tally.parent", "tally.cumulative")

    class Subject(Budget):
        def _add(self, amount):
            if not self._parent_aborted():
                super()._add(amount)


class ParentIsOnlyPolled(TallyAdapter):
    """After a renewal, notices the parent's abort only when somebody next reads `signal`."""

    breaks = "tally.parent"
    also = ("tally.no_retention",)

    class Subject(Budget):
        _renewed = False

        @property
        def signal(self):
            self._follow_parent()
            return self._signal

        def _renew(self):
            self._renewed = True
            super()._renew()

        def _on_parent_abort(self):
            if not self._renewed:
                super()._on_parent_abort()


class CombinationWrapsPlainReasons(TallyAdapter):
    """A combination wraps a reason that is not an exception in an `AbortError`."""

    breaks = "tally.compose"

    def join(self, source, combined):
        def forward(*_):
            reason = source.reason
            combined.fire(reason if isinstance(reason, BaseException) else AbortError(reason))

        if source.aborted:
            forward()
        else:
            source.add_listener(forward)


class NumericIdIsStringified(TallyAdapter):
    """Turns a numeric id into a string, instead of making a UUID."""

    breaks = "tally.identity"

    class Subject(Budget):
        def _read_id(self, given):
            return super()._read_id(str(given) if isinstance(given, int | float) else given)


class DefaultIdComesFromTheOptions(TallyAdapter):
    """Derives the default id from `max`, so two budgets with one ceiling share it."""

    breaks = "tally.identity"

    class Subject(Budget):
        def _new_id(self):
            digest = uuid.uuid5(uuid.NAMESPACE_OID, repr(self._max))
            return str(uuid.UUID(bytes=digest.bytes, version=4))


class RearmedSignalHasNoReason(TallyAdapter):
    """The signal that `start()` gives at or past the ceiling is fired with no reason."""

    breaks = "tally.identity"
    also = ("tally.rearm",)

    class Subject(Budget):
        def start(self):
            self._renew()
            if self._is_due():
                self._fire(None)


class NoneExtractorMeansIdentity(TallyAdapter):
    """Takes `consume=None` as "charge the value itself"."""

    breaks = "tally.construction"

    class Subject(Budget):
        def _read_extractor(self, extractor):
            return (
                (lambda value: value) if extractor is None else super()._read_extractor(extractor)
            )


class ZeroCompletionFallsBackToTotal(TallyAdapter):
    """A token budget charges `total` when the field of its scope is 0."""

    breaks = "tally.token_scope"

    def extractor(self, scope):
        read = super().extractor(scope)
        return lambda usage: read(usage) or usage.get("total", 0)


class RaisingExtractorRepeatsTheLastCharge(TallyAdapter):
    """Charges the previous amount again when the extractor raises."""

    breaks = "tally.bad_charge"

    class Subject(Budget):
        _amount = 0

        def consume(self, value):
            try:
                amount = self._extract(value)
            except Exception:
                self._add(self._amount)
                self._fire_if_due()
                raise
            self._amount = self._read_amount(amount)
            self._add(amount)
            self._fire_if_due()


class ListenersStartIsOverwritten(TallyAdapter):
    """Stores the fired signal again after its listeners, over one that a listener renewed."""

    breaks = "tally.reentrant"

    class Subject(Budget):
        def _exhaust(self):
            signal = self._signal
            super()._exhaust()
            self._signal = signal


class KeepsEveryReplacedSignal(TallyAdapter):
    """Under a parent, the budget keeps a list of every signal that somebody has read."""

    breaks = "tally.no_retention"

    class Subject(Budget):
        def __init__(self, **options):
            self._issued = []
            super().__init__(**options)

        @property
        def signal(self):
            if self._parent is not None and self._issued[-1:] != [self._signal]:
                self._issued.append(self._signal)
            return self._signal
