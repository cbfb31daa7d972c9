"""Tallies with one fault each."""

import math
import sys

from ..tally import Budget, TallyAdapter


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


class RaisingExtractorJamsTheTally(TallyAdapter):
    """Sets a busy flag with no `finally`, so after an extractor raises no charge is added."""

    breaks = "tally.bad_charge"

    class Subject(Budget):
        _busy = False

        def consume(self, value):
            if self._busy:
                return
            self._busy = True
            amount = self._extract(value)
            self._busy = False
            self._add(self._read_amount(amount))
            self._fire_if_due()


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


class TokenBudgetOfZeroIsUnlimited(TallyAdapter):
    """`create_token_budget` takes `max=0` as no ceiling, though `create_budget` does not."""

    breaks = "tally.token_scope"
    also = ("tally.rearm", "tally.ceiling")

    def create_token_budget(self, *, max, **options):
        return super().create_token_budget(max=max or sys.maxsize, **options)


class AbortedParentIsReleasedAfterOneRenewal(TallyAdapter):
    """Lets go of an aborted parent at the next renewal, so the one after that is unfired."""

    breaks = "tally.parent"
    also = ("tally.clear",)

    class Subject(Budget):
        def _renew(self):
            super()._renew()
            if self._parent_aborted():
                self._parent = None


class ParentsSignalIsHandedOutOnceAborted(TallyAdapter):
    """Once the parent has aborted, `signal` is the parent itself, though nothing was renewed."""

    breaks = "tally.parent"
    also = ("tally.cumulative", "tally.clear")

    class Subject(Budget):
        @property
        def signal(self):
            by_parent = self._parent_aborted() and self._signal.reason is self._parent.reason
            return self._parent if by_parent else self._signal


class CallersIdIsTrimmed(TallyAdapter):
    """Strips white space from the caller's id."""

    breaks = "tally.identity"

    class Subject(Budget):
        def _read_id(self, given):
            return super()._read_id(given).strip()


class TokenBudgetDropsTheId(TallyAdapter):
    """`create_token_budget` takes an `id` and does not pass it on."""

    breaks = "tally.identity"
    also = ("tally.token_scope",)

    def create_token_budget(self, *, id=None, **options):
        return super().create_token_budget(**options)


class PromptIsTotalLessCompletion(TallyAdapter):
    """Works the prompt out from the other two, which is wrong when `total` holds more."""

    breaks = "tally.token_scope"

    def extractor(self, scope):
        if scope == "prompt":
            return lambda usage: max(usage["total"] - usage["completion"], 0)
        return super().extractor(scope)


class NanUsesUpWhatIsLeft(TallyAdapter):
    """Fails closed on an amount that is not a number, by charging all that remains."""

    breaks = "tally.bad_charge"

    class Subject(Budget):
        def _read_amount(self, amount):
            return self.remaining if amount != amount else super()._read_amount(amount)


class MaxIsCheckedAsAnInteger(TallyAdapter):
    """Checks `int(max)`, which refuses NaN and infinity but lets -0.5 through."""

    breaks = "tally.bad_max"

    class Subject(Budget):
        def _read_max(self, ceiling):
            super()._read_max(int(ceiling))
            return ceiling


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


class EachSignalThatIsReadStaysOnTheParent(TallyAdapter):
    """Links a signal to the parent when it is first read, and never takes the link away."""

    breaks = "tally.no_retention"

    class Subject(Budget):
        _linked = None

        @property
        def signal(self):
            signal, parent = self._signal, self._parent
            if parent is not None and signal is not self._linked:
                self._linked = signal
                parent.add_listener(lambda *_: signal.fire(parent.reason))
            return signal
