"""Tallies that break `tally.event_free`."""

from .budget import Budget, Signal, TallyAdapter


class HasAnEmitter(TallyAdapter):
    """Each budget has an `emitter` attribute."""

    breaks = "tally.event_free"

    class Subject(Budget):
        def __init__(self, **options):
            super().__init__(**options)
            self.emitter = Signal()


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
