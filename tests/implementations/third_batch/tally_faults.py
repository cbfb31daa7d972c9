"""Tallies with one fault each."""

import math
import uuid
import weakref
from operator import itemgetter

from ..tally import Budget, Signal, TallyAdapter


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


class FirstReasonOutlivesClear(TallyAdapter):
    """Keeps the first reason on the budget, so after `clear()` a parent's reason is lost."""

    breaks = "tally.parent"

    class Subject(Budget):
        _reasons = ()

        def _fire(self, reason):
            self._reasons = self._reasons or (reason,)
            super()._fire(self._reasons[0])


class NothingRemainsAfterAParentsAbort(TallyAdapter):
    """`remaining` is 0 whenever the signal has fired, even if it was the parent that fired it."""

    breaks = "tally.parent"
    also = ("tally.cumulative",)

    class Subject(Budget):
        @property
        def remaining(self):
            return 0 if self._signal.aborted else super().remaining


class ParentsExceptionIsCopied(TallyAdapter):
    """Fires with a new exception made from the message of the parent's, whose type is lost."""

    breaks = "tally.parent"

    class Subject(Budget):
        def _parent_reason(self):
            reason = self._parent.reason
            return Exception(str(reason)) if isinstance(reason, Exception) else reason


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


class CombinationsReasonComesLate(TallyAdapter):
    """A combination calls its listeners, and only then takes its source's reason."""

    breaks = "tally.compose"

    def join(self, source, combined):
        def follow(*_):
            if not combined.aborted:
                combined.fire(None)
                combined.reason = source.reason

        if source.aborted:
            follow()
        else:
            source.add_listener(follow)


class DefaultIdIsATimeUuid(TallyAdapter):
    """Makes its default id from the time, as a version 1 UUID, not at random."""

    breaks = "tally.identity"

    class Subject(Budget):
        def _new_id(self):
            return str(uuid.uuid1(node=0, clock_seq=0))


class CallersUuidIsNormalised(TallyAdapter):
    """Rewrites a caller's id that reads as a UUID in lower case, with hyphens."""

    breaks = "tally.identity"

    class Subject(Budget):
        def _read_id(self, given):
            name = super()._read_id(given)
            try:
                return str(uuid.UUID(name))
            except ValueError:
                return name


class StringExtractorIsAFieldName(TallyAdapter):
    """Takes a `consume` that is a string as the key to charge."""

    breaks = "tally.construction"

    class Subject(Budget):
        def _read_extractor(self, extractor):
            if isinstance(extractor, str):
                return itemgetter(extractor)
            return super()._read_extractor(extractor)


class HasAnExhaustionHook(TallyAdapter):
    """Has a public list, `on_exhausted`, of functions that it calls at the ceiling."""

    breaks = "tally.event_free"

    class Subject(Budget):
        def __init__(self, **options):
            self.on_exhausted = []
            super().__init__(**options)

        def _exhaust(self):
            hooks = [] if self._signal.aborted else self.on_exhausted
            super()._exhaust()
            for hook in hooks:
                hook()


class TotalIsNeverBelowItsParts(TallyAdapter):
    """The scope `total` charges prompt plus completion when the given total is smaller."""

    breaks = "tally.token_scope"

    def extractor(self, scope):
        if scope == "total":
            return lambda usage: max(usage["total"], usage["prompt"] + usage["completion"])
        return super().extractor(scope)


class ChargesPastTheCeilingAreUnchecked(TallyAdapter):
    """Once exhausted, takes a short cut that adds any amount, negative or NaN."""

    breaks = "tally.bad_charge"

    class Subject(Budget):
        def _read_amount(self, amount):
            return amount if self.exhausted else super()._read_amount(amount)


class SmallRefundsSlipThrough(TallyAdapter):
    """Checks the sign of an amount's whole part, so -0.5 comes off the total."""

    breaks = "tally.bad_charge"

    class Subject(Budget):
        def _read_amount(self, amount):
            return amount if -1 < amount < 0 else super()._read_amount(amount)


class TokenBudgetClampsANegativeMax(TallyAdapter):
    """`create_token_budget` turns a negative `max` into 0, where `create_budget` raises."""

    breaks = "tally.bad_max"

    def create_token_budget(self, **options):
        return super().create_token_budget(**options | {"max": max(options["max"], 0)})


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


class SpentRestartsPileUpOnTheParent(TallyAdapter):
    """Subscribes to the parent again at each `start()` that follows exhaustion."""

    breaks = "tally.no_retention"

    class Subject(Budget):
        def start(self):
            if self._parent is not None and self.exhausted:
                self._subscribe()
            super().start()


class OnlyTheFirstSignalIsKeptAlive(TallyAdapter):
    """The parent holds the first signal, but later ones only for as long as their budget lives."""

    breaks = "tally.no_retention"

    class Subject(Budget):
        def _subscribe(self):
            budget, first, parent = weakref.ref(self), self._signal, self._parent

            def relay(*_):
                if (alive := budget()) is not None:
                    alive._on_parent_abort()
                first.fire(parent.reason)

            parent.add_listener(relay)
