"""Tallies with one fault each."""

import math
import uuid
import weakref

from .tally import FOLDER, AbortError, Budget, Signal, TallyAdapter


class ExportMissingFromGuide(TallyAdapter):
    """Exports a name that the guide does not list."""

    breaks = "tally.surface"
    exports = (*TallyAdapter.exports, "create_cost_budget")


class GuideListsARemovedType(TallyAdapter):
    """No longer exports a type that a subsection of the guide lists."""

    breaks = "tally.surface"
    exports = tuple(name for name in TallyAdapter.exports if name != "TokenUsage")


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


class MissesAnEarlierAbort(TallyAdapter):
    """The first signal of a budget made under an aborted parent is not fired from birth."""

    breaks = "tally.parent"

    class Subject(Budget):
        def _attach(self):
            self._subscribe()


class ParentReasonIsLost(TallyAdapter):
    """Fires with a generic reason when the parent aborts."""

    breaks = "tally.parent"

    class Subject(Budget):
        def _parent_reason(self):
            return AbortError("the parent aborted")


class ParentReplacesTheReason(TallyAdapter):
    """A parent's abort overwrites the reason of a signal that exhaustion has fired."""

    breaks = "tally.parent"

    class Subject(Budget):
        def _on_parent_abort(self):
            self._signal.reason = self._parent.reason
            super()._on_parent_abort()


class ClearDetachesTheParent(TallyAdapter):
    """After `clear()`, a later abort of the parent fires nothing."""

    breaks = "tally.parent"

    class Subject(Budget):
        def clear(self):
            super().clear()
            if not self._parent_aborted():
                self._parent = None


class ExhaustionAbortsTheParent(TallyAdapter):
    """Exhaustion fires the parent too."""

    breaks = "tally.parent"

    class Subject(Budget):
        def _exhaust(self):
            super()._exhaust()
            if self._parent is not None:
                self._parent.fire(AbortError())


class ParentAbortUsesUpTheBudget(TallyAdapter):
    """A parent's abort raises the total to the ceiling."""

    breaks = "tally.parent"

    class Subject(Budget):
        def _on_parent_abort(self):
            self._consumed = max(self._consumed, self._max)
            super()._on_parent_abort()


class NewSignalOnEachRead(TallyAdapter):
    """Under a parent, each read of `signal` gives a new object that mirrors the real one."""

    breaks = "tally.parent"

    class Subject(Budget):
        @property
        def signal(self):
            if self._parent is None:
                return self._signal
            return TallyAdapter().any_signal([self._signal])


class CombinationTakesTheLastReason(TallyAdapter):
    """A combination fires once, but each later source overwrites its reason."""

    breaks = "tally.compose"

    def join(self, source, combined):
        super().join(source, combined)
        source.add_listener(lambda *_: setattr(combined, "reason", source.reason))


class CombinationIgnoresItsThirdSource(TallyAdapter):
    """A combination follows only two signals."""

    breaks = "tally.compose"

    def any_signal(self, signals):
        return super().any_signal(list(signals)[:2])


class CombinationMissesAnEarlierAbort(TallyAdapter):
    """A combination does not notice a source that had already fired."""

    breaks = "tally.compose"

    def join(self, source, combined):
        if not source.aborted:
            super().join(source, combined)


class EmptyIdIsReplaced(TallyAdapter):
    """Replaces the caller's id when it is the empty string."""

    breaks = "tally.identity"

    class Subject(Budget):
        def _read_id(self, given):
            return super()._read_id(given or None)


class DefaultIdIsShared(TallyAdapter):
    """Gives every budget the same UUID."""

    breaks = "tally.identity"

    class Subject(Budget):
        def _new_id(self):
            return str(uuid.UUID(int=1, version=4))


class ClearChangesTheId(TallyAdapter):
    """`clear()` gives the budget a new id."""

    breaks = "tally.identity"

    class Subject(Budget):
        def clear(self):
            self._id = self._new_id()
            super().clear()


class MaxCanBeSet(TallyAdapter):
    """`max` has a setter."""

    breaks = "tally.identity"

    class Subject(Budget):
        @Budget.max.setter
        def max(self, ceiling):
            self._max = ceiling


class ExhaustionReasonIsAString(TallyAdapter):
    """Exhaustion's reason is a message, not an `AbortError`."""

    breaks = "tally.identity"

    class Subject(Budget):
        def _exhaust(self):
            self._fire("the budget is exhausted")


class ExtractorCheckedOnFirstUse(TallyAdapter):
    """Accepts a `consume` that is not callable, and fails at the first charge."""

    breaks = "tally.construction"

    class Subject(Budget):
        def _read_extractor(self, extractor):
            return extractor


class BadExtractorRaisesValueError(TallyAdapter):
    """Raises ValueError, not TypeError, for a `consume` that is not callable."""

    breaks = "tally.construction"

    class Subject(Budget):
        def _read_extractor(self, extractor):
            if not callable(extractor):
                raise ValueError("consume must be callable")
            return extractor


class HasAnEmitter(TallyAdapter):
    """Each budget has an `emitter` attribute."""

    breaks = "tally.event_free"

    class Subject(Budget):
        def __init__(self, **options):
            super().__init__(**options)
            self.emitter = Signal()


class HasAResetMethod(TallyAdapter):
    """Has a fourth public method."""

    breaks = "tally.methods"

    class Subject(Budget):
        reset = Budget.clear


class GuideOmitsClear(TallyAdapter):
    """The guide's table of methods lacks `clear`."""

    breaks = "tally.methods"
    guide = str(FOLDER / "guide_without_clear.md")


class DefaultScopeIsTotal(TallyAdapter):
    """A token budget charges `total` when no scope is given."""

    breaks = "tally.token_scope"
    default_scope = "total"


class TotalIsRecomputed(TallyAdapter):
    """The scope `total` charges prompt plus completion, not the total as given."""

    breaks = "tally.token_scope"

    def extractor(self, scope):
        if scope == "total":
            return lambda usage: usage["prompt"] + usage["completion"]
        return super().extractor(scope)


class TokenBudgetDropsTheParent(TallyAdapter):
    """`create_token_budget` ignores its `signal`."""

    breaks = "tally.token_scope"
    also = ("tally.parent",)

    def create_token_budget(self, *, signal=None, **options):
        return super().create_token_budget(**options)


class NegativeChargeIsARefund(TallyAdapter):
    """Subtracts a negative amount from the total."""

    breaks = "tally.bad_charge"

    class Subject(Budget):
        def _read_amount(self, amount):
            return amount if amount < 0 else super()._read_amount(amount)


class NanPoisonsTheTotal(TallyAdapter):
    """Adds NaN to the total, which then never reaches the ceiling."""

    breaks = "tally.bad_charge"

    class Subject(Budget):
        def _read_amount(self, amount):
            return amount if math.isnan(amount) else super()._read_amount(amount)


class AcceptsInfiniteMax(TallyAdapter):
    """Accepts an infinite `max`."""

    breaks = "tally.bad_max"

    class Subject(Budget):
        def _read_max(self, ceiling):
            return ceiling if ceiling == math.inf else super()._read_max(ceiling)


class AcceptsNanMax(TallyAdapter):
    """Accepts a `max` of NaN."""

    breaks = "tally.bad_max"

    class Subject(Budget):
        def _read_max(self, ceiling):
            return ceiling if math.isnan(ceiling) else super()._read_max(ceiling)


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


class EachStartStaysOnTheParent(TallyAdapter):
    """Each `start()` leaves a listener, and its signal, on the parent."""

    breaks = "tally.no_retention"

    class Subject(Budget):
        def start(self):
            super().start()
            if self._parent is not None:
                signal, parent = self._signal, self._parent
                parent.add_listener(lambda *_: signal.fire(parent.reason))


class CollectedSignalMissesTheAbort(TallyAdapter):
    """The parent holds the budget and its signal weakly, so a listener alone is lost."""

    breaks = "tally.no_retention"

    class Subject(Budget):
        def _new_signal(self):
            signal = Signal()
            # Whoever holds the signal keeps the link to the parent alive.
            signal.owner = self
            return signal

        def _subscribe(self):
            handler = weakref.WeakMethod(self._on_parent_abort)
            self._parent.add_listener(lambda *_: (alive := handler()) and alive())
