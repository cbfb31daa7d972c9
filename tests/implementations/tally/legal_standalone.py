"""Tallies that are right, and share no code with the base."""

import math
import threading
import uuid
from types import SimpleNamespace
from typing import NamedTuple


class Stopped(NamedTuple):
    message: str
    name: str = "AbortError"


class Latch:
    """A signal that is a box for one reason."""

    def __init__(self):
        self._box, self._waiting = (), []

    aborted = property(lambda self: bool(self._box))
    reason = property(lambda self: self._box[0] if self._box else None)

    def add_listener(self, listener):
        if not self._box:
            self._waiting.append(listener)

    def _trip(self, reason):
        if self._box:
            return
        self._box = (reason,)
        while self._waiting:
            self._waiting.pop(0)(reason)


def check_options(ceiling, extractor):
    if not callable(extractor):
        raise TypeError("consume is not callable")
    if not 0 <= ceiling < math.inf:
        raise ArithmeticError("max is negative or not finite")


class Round(NamedTuple):
    total: float
    latch: Latch


class ReducerTally:
    __slots__ = ("__weakref__", "_options", "_round")

    def __init__(self, *, max, consume, id=None, signal=None):
        check_options(max, consume)
        name = id if isinstance(id, str) else str(uuid.uuid4())
        self._options = SimpleNamespace(max=max, extract=consume, id=name, parent=signal)
        self._become(Round(0, Latch()))
        if signal is not None and not signal.aborted:
            signal.add_listener(lambda *_: self._become(self._round))

    max = property(lambda self: self._options.max)
    id = property(lambda self: self._options.id)
    consumed = property(lambda self: self._round.total)
    signal = property(lambda self: self._round.latch)
    exhausted = property(lambda self: self.consumed >= self.max)
    remaining = property(lambda self: 0 if self.exhausted else self.max - self.consumed)

    def _become(self, state):
        self._round, parent = state, self._options.parent
        if parent is not None and parent.aborted:
            state.latch._trip(parent.reason)
        elif self.exhausted:
            state.latch._trip(Stopped("nothing is left"))

    def start(self):
        self._become(self._round._replace(latch=Latch()))

    def consume(self, value):
        amount = self._options.extract(value)
        total = self.consumed + amount if amount >= 0 else None
        if total is not None:
            self._become(self._round._replace(total=total))

    def clear(self):
        self._become(Round(0, Latch()))


class TallyOfImmutableRounds:
    legal = "state is a tuple, so is the reason; bad charges are ignored; `max=0` fires at birth"
    create_budget = ReducerTally

    def create_token_budget(self, *, scope="completion", **options):
        return ReducerTally(consume=lambda usage: usage[scope], **options)


class AbortError(BaseException):
    """The ceiling was reached."""


class LockedTally:
    """Its members live in a dict, behind a lock that is held while listeners run."""

    def __init__(self, *, max, consume, id=None, signal=None):
        check_options(max, consume)
        name = id if isinstance(id, str) else str(uuid.uuid4())
        members = {"max": max, "id": name, "consumed": 0, "signal": Latch()}
        vars(self).update(_members=members, _extract=consume, _parent=signal)
        vars(self)["_lock"] = threading.RLock()
        if signal is not None and not self._heed_parent():
            signal.add_listener(self._heed_parent)

    def __getattr__(self, name):
        members = vars(self).get("_members", {})
        if name in members:
            return members[name]
        if name == "remaining":
            return max(0, self.max - self.consumed)
        if name == "exhausted":
            return self.consumed >= self.max
        raise AttributeError(name)

    def __setattr__(self, name, value):
        raise AttributeError(f"{name} is read-only")

    def _heed_parent(self, *_):
        aborted = self._parent is not None and self._parent.aborted
        if aborted:
            self.signal._trip(self._parent.reason)
        return aborted

    def _settle(self):
        if not self._heed_parent() and self.exhausted:
            self.signal._trip(AbortError())

    def start(self):
        with self._lock:
            self._members["signal"] = Latch()
            self._settle()

    def consume(self, value):
        amount = self._extract(value)
        if not amount >= 0:
            raise OverflowError("an amount is zero or more")
        with self._lock:
            self._members["consumed"] += amount
            self._settle()

    def clear(self):
        with self._lock:
            self._members.update(consumed=0, signal=Latch())
            self._heed_parent()


class TallyWithDynamicMembers:
    legal = "members come from `__getattr__`, under a lock, with its own controller and combinator"

    def create_budget(self, **options):
        return LockedTally(**options)

    def create_controller(self):
        latch = Latch()

        def abort(reason=None):
            latch._trip(AbortError() if reason is None else reason)

        return SimpleNamespace(signal=latch, abort=abort)

    def any_signal(self, signals):
        combined = Latch()
        for source in signals:
            if source.aborted:
                combined._trip(source.reason)
                break
            source.add_listener(lambda *_, source=source: combined._trip(source.reason))
        return combined
