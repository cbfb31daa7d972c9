"""Tallies that break `tally.no_retention`."""

import weakref

from .budget import Budget, Signal, TallyAdapter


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
