"""Tallies that are right, with signals made of threading or asyncio events."""

import asyncio
import math
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor

from .budget import Budget


def exhaustion():
    return type("AbortError", (RuntimeError,), {})("nothing is left")


def checked_options(ceiling, extractor, given_id):
    if not callable(extractor):
        raise TypeError("consume is not callable")
    if not math.isfinite(ceiling) or ceiling < 0:
        raise ArithmeticError("max is out of range")
    return ceiling, extractor, given_id if isinstance(given_id, str) else str(uuid.uuid4())


class EventSignal:
    """A signal over a threading or asyncio event."""

    def __init__(self, event):
        self._event, self._lock = event, threading.Lock()
        self._reason, self._waiting = None, []

    aborted = property(lambda self: self._event.is_set())
    reason = property(lambda self: self._reason)

    def add_listener(self, listener):
        with self._lock:
            if not self.aborted:
                self._waiting.append(listener)

    def _set(self, reason):
        with self._lock:
            if self.aborted:
                return
            self._reason = reason
            self._event.set()
            waiting, self._waiting = self._waiting, []
        for listener in waiting:
            listener(self, reason)


class EventTally:
    """What the tallies over events share. A subclass gives the event's type and the methods."""

    def __init__(self, *, max, consume, id=None, signal=None):
        self._max, self._extract, self._id = checked_options(max, consume, id)
        self._parent, self._lock = signal, threading.Lock()
        self._total, self._signal = 0, EventSignal(self._Event())
        if signal is not None:
            signal.add_listener(lambda *_: self._settle(ceiling=False))
        self._settle(ceiling=False)

    max = property(lambda self: self._max)
    id = property(lambda self: self._id)
    signal = property(lambda self: self._signal)
    consumed = property(lambda self: self._total)
    exhausted = property(lambda self: self._total >= self._max)
    remaining = property(lambda self: 0 if self.exhausted else self._max - self._total)

    def _settle(self, *, ceiling):
        if self._parent is not None and self._parent.aborted:
            self._signal._set(self._parent.reason)
        elif ceiling and self.exhausted and not self._signal.aborted:
            self._signal._set(exhaustion())

    def _charge(self, value):
        amount = self._extract(value)
        if amount >= 0:
            with self._lock:
                self._total += amount
            self._settle(ceiling=True)

    def _renew(self, *, keep):
        self._settle(ceiling=False)
        with self._lock:
            self._total, self._signal = self._total if keep else 0, EventSignal(self._Event())
        self._settle(ceiling=keep)


class TallyOnThreadingPrimitives:
    """Has only `create_budget`; its signals are threading events, fired from a thread it joins."""

    legal = True

    class create_budget(EventTally):
        _Event = threading.Event

        def _settle(self, *, ceiling):
            if not ceiling or not self.exhausted or self._signal.aborted:
                return super()._settle(ceiling=False)
            with ThreadPoolExecutor(1) as pool:
                return pool.submit(super()._settle, ceiling=True).result()

        def start(self):
            self._renew(keep=True)

        def consume(self, value):
            self._charge(value)

        def clear(self):
            self._renew(keep=False)


class TallyOnAsyncioEvents:
    """Is made by a coroutine, with asyncio events for signals, and yet has plain methods."""

    legal = True

    class Subject(EventTally):
        _Event = asyncio.Event

        def start(self):
            self._renew(keep=True)

        def consume(self, value):
            self._charge(value)

        def clear(self):
            self._renew(keep=False)

    async def create_budget(self, **options):
        await asyncio.sleep(0)
        return self.Subject(**options)

    async def create_token_budget(self, scope="completion", **options):
        return await self.create_budget(consume=lambda usage: usage[scope], **options)


class OneShotTallyWithAParent:
    """Has a signal and a parent, but no `start`, no `clear` and no `id`, and says so."""

    legal = True
    unsupported = frozenset({"start", "clear", "id"})

    class Subject(EventTally):
        _Event = threading.Event
        id = property()

        def consume(self, value):
            self._charge(value)

    def create_budget(self, *, max, consume, signal=None):
        return self.Subject(max=max, consume=consume, signal=signal)


class FrozenTallyWithInstanceMethods:
    """Holds its methods on the instance, serves its totals from `__getattr__`, and is frozen."""

    legal = True

    class Subject:
        _members = ("max", "consumed", "remaining", "exhausted", "signal", "id")

        def __init__(self, inner):
            methods = {name: getattr(inner, name) for name in ("start", "consume", "clear")}
            vars(self).update(methods, _inner=inner)

        def __getattr__(self, name):
            if name not in self._members:
                raise AttributeError(name)
            return getattr(self._inner, name)

        def __setattr__(self, name, value):
            raise AttributeError(f"{name} is read-only")

        def __dir__(self):
            return [*super().__dir__(), *self._members]

    def create_budget(self, **options):
        return self.Subject(Budget(**options))
