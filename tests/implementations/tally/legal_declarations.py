"""Tallies that are right, given what they declare."""

from ..variations import without
from .budget import Budget


class WrappedTally:
    """Hands over a wrapper that has methods of its own, and says so."""

    legal = True
    unsupported = frozenset({"unwrapped"})

    class Wrapper:
        __slots__ = ("_inner",)

        def __init__(self, **options):
            self._inner = Budget(**options)

        def __getattr__(self, name):
            return getattr(self._inner, name)

        def unwrap(self):
            return self._inner

        def on(self, listener):
            self._inner.signal.add_listener(listener)

    create_budget = Wrapper


class TallyWithoutSignal:
    """Has no signal, and so no parent."""

    legal = True
    unsupported = frozenset({"signal", "parent"})
    create_budget = without(Budget, "signal")


class TallyWithoutParent:
    """Takes no parent signal."""

    legal = True
    unsupported = frozenset({"parent"})

    def create_budget(self, *, max, consume, id=None):
        return Budget(max=max, consume=consume, id=id)


class TallyWithoutStart:
    """Has no `start`."""

    legal = True
    unsupported = frozenset({"start"})
    create_budget = without(Budget, "start")


class TallyWithoutClear:
    """Has no `clear`."""

    legal = True
    unsupported = frozenset({"clear"})
    create_budget = without(Budget, "clear")


class TallyWithoutId:
    """Has no `id`, and takes none."""

    legal = True
    unsupported = frozenset({"id"})
    Subject = without(Budget, "id")

    def create_budget(self, *, max, consume, signal=None):
        return self.Subject(max=max, consume=consume, signal=signal)


class BareCounter:
    """Has only `consume` and the four totals."""

    legal = True
    unsupported = frozenset({"signal", "parent", "start", "clear", "id"})
    Subject = without(Budget, "signal", "start", "clear", "id")

    def create_budget(self, *, max, consume):
        return self.Subject(max=max, consume=consume)
