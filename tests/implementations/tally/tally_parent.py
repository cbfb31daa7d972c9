"""Tallies that break `tally.parent`."""

import weakref
from weakref import WeakValueDictionary

from .budget import AbortError, Budget, TallyAdapter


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


class ParentListenersAreKeyedByBudgetId(TallyAdapter):
    """Registers with its parent under its id, so a second budget of that id displaces it."""

    breaks = "tally.parent"

    class Subject(Budget):
        _displaced = False
        _registry = WeakValueDictionary()

        def _subscribe(self):
            key = id(self._parent), self._id
            if (earlier := self._registry.get(key)) is not None:
                earlier._displaced = True
            self._registry[key] = self
            super()._subscribe()

        def _on_parent_abort(self):
            if not self._displaced:
                super()._on_parent_abort()
