"""Tallies whose signals are unusual, and allowed."""

import threading
from dataclasses import dataclass, field
from types import SimpleNamespace

from .budget import Budget, Signal, TallyAdapter
from .legal_on_events import EventSignal, exhaustion


class LazySignal(TallyAdapter):
    """Makes each signal only when it is first read."""

    legal = True

    class Subject(Budget):
        @property
        def signal(self):
            if self._signal is None:
                self._signal = Signal()
                if self._early_reasons:
                    self._signal.fire(self._early_reasons[0])
            return self._signal

        def _new_signal(self):
            self._early_reasons = []

        def _fire(self, reason):
            if self._signal is not None:
                self._signal.fire(reason)
            elif not self._early_reasons:
                self._early_reasons.append(reason)


class ListensWithoutArguments:
    """Adds a listener that takes no argument to the kit's own parent signal."""

    legal = True

    class create_budget(Budget):
        def _subscribe(self):
            self._parent.add_listener(self._on_parent_abort)


class ReasonIsANamedObject(TallyAdapter):
    """Exhaustion's reason is one shared object, not an exception, whose `name` is AbortError."""

    legal = True

    class Subject(Budget):
        class _DomException:
            name = "AbortError"

        _reason = _DomException()

        def _exhaust(self):
            self._fire(self._reason)


class ListenersGetAnEventLastFirst(TallyAdapter):
    """Calls a signal's listeners in reverse order, each with an event."""

    legal = True

    class Subject(Budget):
        class _EventSignal(Signal):
            def notify(self):
                listeners, self.listeners = self.listeners, []
                for listener in reversed(listeners):
                    listener({"type": "abort", "target": self})

        def _new_signal(self):
            return self._EventSignal()


class LateListenerIsCalledAtOnce(TallyAdapter):
    """Calls a listener that is added after the abort, at once and one time."""

    legal = True

    class Subject(Budget):
        class _EagerSignal(Signal):
            def add_listener(self, listener):
                if self.aborted:
                    listener()
                else:
                    super().add_listener(listener)

        def _new_signal(self):
            return self._EagerSignal()


class SignalsThatCompareByValue(TallyAdapter):
    """Its signals are unhashable, false until they fire, and equal when their states are."""

    legal = True

    class Subject(Budget):
        @dataclass
        class _Signal(Signal):
            aborted: bool = False
            reason: object = None
            listeners: list = field(default_factory=list, compare=False)

            def __bool__(self):
                return self.aborted

        def _new_signal(self):
            return self._Signal()


class CombinationsAreChainsOfPairs(TallyAdapter):
    """Its controllers and combinations use a second signal class, chained one source at a time."""

    legal = True

    def create_controller(self):
        signal = EventSignal(threading.Event())

        def abort(reason=None):
            signal._set(exhaustion() if reason is None else reason)

        return SimpleNamespace(signal=signal, abort=abort)

    def any_signal(self, signals):
        combined = EventSignal(threading.Event())
        for source in signals:
            combined = self.either(combined, source)
        return combined

    def either(self, *sources):
        pair = EventSignal(threading.Event())
        for source in sources:
            if source.aborted:
                pair._set(source.reason)
            else:
                source.add_listener(lambda *_, source=source: pair._set(source.reason))
        return pair


class TruthfulSignal(Signal):
    def __bool__(self):
        return self.aborted


class TallyWithTruthValues(TallyAdapter):
    legal = "a signal is false until it fires, and a budget is false once it is exhausted"

    class Subject(Budget):
        def __bool__(self):
            return not self.exhausted

        def _new_signal(self):
            return TruthfulSignal()


class SignalThatIsTrueOnceFired(Signal):
    def __bool__(self):
        return self.aborted


class SignalIsFalseUntilItFires(TallyAdapter):
    """Its signals can be used as conditions, so an unfired one is falsy."""

    legal = True

    class Subject(Budget):
        def _new_signal(self):
            return SignalThatIsTrueOnceFired()
