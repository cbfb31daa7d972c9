"""Abort signals after the WHATWG DOM standard, for threads and for asyncio."""

from __future__ import annotations

import contextlib
import heapq
import itertools
import os
import threading
import time
import weakref
from collections.abc import Callable, Generator, Iterable
from typing import Any, Protocol

__all__ = ["AbortController", "AbortError", "AbortSignal"]

_Listener = Callable[[Any], object]

# One lock for the whole graph, so that a signal and its dependents are marked as one act.
# Reentrant, because a finalizer may abort a signal in the thread that holds it.
_graph_lock = threading.RLock()
_serial_numbers = itertools.count()


class _SignalLike(Protocol):
    @property
    def aborted(self) -> bool: ...
    @property
    def reason(self) -> Any: ...
    def add_listener(self, listener: Callable[..., object], /) -> object: ...


class AbortError(Exception):
    """The reason of an abort that gave no other."""

    name = "AbortError"


class AbortSignal:
    """Says whether, and why, some work should stop. It fires at most once."""

    def __init__(self) -> None:
        self._serial = next(_serial_numbers)
        self._aborted = False
        self._reason: Any = None
        self._listeners: list[_Listener] = []
        self._sources: list[AbortSignal] = []
        # Held weakly, or a long-lived source would keep every signal ever made from it...
        self._dependents: weakref.WeakKeyDictionary[AbortSignal, None] | None = None
        # ...except those that somebody listens to, which must outlive their last reference.
        self._heard_dependents: set[AbortSignal] = set()

    @property
    def aborted(self) -> bool:
        return self._aborted

    @property
    def reason(self) -> Any:
        """The first reason given, or `None` before the abort."""
        return self._reason

    def add_listener(self, listener: _Listener) -> None:
        """Call `listener(reason)` at the abort: once, however often added; never, if added late."""
        with _graph_lock:
            if not self._aborted and listener not in self._listeners:
                self._listeners.append(listener)
                self._update_sources()

    def remove_listener(self, listener: _Listener) -> None:
        with _graph_lock:
            if listener in self._listeners:
                self._listeners.remove(listener)
                self._update_sources()

    def raise_if_aborted(self) -> None:
        """Raise the reason; one that is no exception is raised inside an `AbortError`."""
        if self._aborted:
            reason = self._reason
            raise reason if isinstance(reason, BaseException) else AbortError(reason)

    def wait(self, timeout: float | None = None) -> bool:
        """Block until the abort, or for `timeout` seconds. Returns `aborted`."""
        fired = threading.Event()
        with self._listening(lambda _: fired.set()):
            if not self._aborted:
                fired.wait(timeout)
        return self._aborted

    def __await__(self) -> Generator[Any, None, Any]:
        """`await signal` gives the reason, whichever thread aborts."""
        import asyncio

        loop, fired = asyncio.get_running_loop(), asyncio.Event()
        with self._listening(lambda _: loop.call_soon_threadsafe(fired.set)):
            if not self._aborted:
                yield from fired.wait().__await__()
        return self._reason

    @staticmethod
    def any(signals: Iterable[_SignalLike]) -> AbortSignal:
        """A signal that fires with the first of `signals`, which may be of any make."""
        sources = [_adopt(signal) for signal in signals]
        combined = AbortSignal()
        with _graph_lock:
            for source in sources:
                if source._aborted:
                    combined._reason, combined._aborted = source._reason, True
                    return combined
            combined._sources = sources
            for source in sources:
                if source._dependents is None:
                    source._dependents = weakref.WeakKeyDictionary()
                source._dependents[combined] = None
        return combined

    @staticmethod
    def timeout(seconds: float) -> AbortSignal:
        """A signal that fires with a `TimeoutError`, on another thread."""
        if not 0 <= seconds <= threading.TIMEOUT_MAX:
            raise ValueError(f"a timeout is zero or more seconds, not {seconds!r}")
        signal = AbortSignal()
        _timer.add(signal, seconds)
        return signal

    @contextlib.contextmanager
    def _listening(self, listener: _Listener) -> Generator[None, None, None]:
        self.add_listener(listener)
        try:
            yield
        finally:
            self.remove_listener(listener)

    def _update_sources(self) -> None:
        heard = not self._aborted and bool(self._listeners or self._heard_dependents)
        for source in self._sources:
            if heard != (self in source._heard_dependents):
                source._heard_dependents ^= {self}
                source._update_sources()

    def _abort(self, reason: Any) -> None:
        _notify(self._mark(reason))

    def _mark(self, reason: Any) -> list[AbortSignal]:
        """Abort this signal and its dependents without running a listener. Returns those marked."""
        marked: list[AbortSignal] = []
        with _graph_lock:
            reached = [self]
            for signal in reached:
                if not signal._aborted:
                    signal._reason, signal._aborted = reason, True
                    reached.extend(signal._dependents or ())
                    signal._update_sources()
                    signal._sources, signal._dependents = [], None
                    marked.append(signal)
        # The standard notifies dependents in the order they were made, however they are nested.
        return sorted(marked, key=lambda signal: signal._serial)


class AbortController:
    """The right to fire one signal."""

    def __init__(self) -> None:
        self._signal = AbortSignal()

    @property
    def signal(self) -> AbortSignal:
        return self._signal

    def abort(self, reason: Any = None) -> None:
        """Fire the signal. Only the first call counts."""
        self._signal._abort(AbortError("aborted") if reason is None else reason)


class _Timer:
    """One thread for all timeouts. It forgets those that nobody holds or listens to."""

    def __init__(self) -> None:
        self._source = AbortSignal()  # Never fires: as a source, it keeps the heard ones alive.
        self.reset()

    def reset(self) -> None:
        self._changed = threading.Condition()
        self._pending: list[tuple[float, int, float, weakref.ref[AbortSignal]]] = []
        self._sweep_at = 64
        self._is_running = False

    def add(self, signal: AbortSignal, seconds: float) -> None:
        signal._sources = [self._source]
        timeout = (time.monotonic() + seconds, signal._serial, seconds, weakref.ref(signal))
        with self._changed:
            if len(self._pending) >= self._sweep_at:
                self._pending = sorted(each for each in self._pending if each[-1]())
                self._sweep_at = 2 * len(self._pending) + 64
            heapq.heappush(self._pending, timeout)
            if not self._is_running:
                threading.Thread(target=self._run, name="abort-timeouts", daemon=True).start()
                self._is_running = True
            elif self._pending[0] is timeout:
                self._changed.notify()

    def _run(self) -> None:
        while due := self._wait_for_next():
            self._fire(*due)

    def _wait_for_next(self) -> tuple[float, weakref.ref[AbortSignal]] | None:
        with self._changed:
            while self._pending:
                left = self._pending[0][0] - time.monotonic()
                if left <= 0:
                    return heapq.heappop(self._pending)[2:]
                self._changed.wait(left)
            self._is_running = False
            return None

    def _fire(self, seconds: float, reference: weakref.ref[AbortSignal]) -> None:
        signal = reference()
        marked = signal._mark(TimeoutError(f"{seconds} s have passed")) if signal else []
        if any(each._listeners for each in marked):
            try:  # A listener that blocks must not hold up other timeouts.
                threading.Thread(target=_notify, args=[marked], daemon=True).start()
            except RuntimeError:  # There is no thread to be had.
                _notify(marked)


_timer = _Timer()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_timer.reset)  # A child has none of its parent's threads.


def _notify(marked: list[AbortSignal]) -> None:
    """Run every listener. An exit or an interrupt from one is raised once all have run."""
    interrupt: BaseException | None = None
    for signal in marked:
        while True:
            # One at a time, so that a listener can remove one that has not run yet.
            with _graph_lock:
                if not signal._listeners:
                    break
                listener = signal._listeners.pop(0)
            try:
                listener(signal._reason)
            except BaseException as error:
                import asyncio
                import logging

                # A listener's cancellation is its own: raised here, it would cancel the aborter.
                if isinstance(error, Exception | asyncio.CancelledError):
                    logging.getLogger(__name__).exception("an abort listener raised")
                else:
                    interrupt = interrupt or error
    if interrupt:
        raise interrupt


def _adopt(signal: _SignalLike) -> AbortSignal:
    """The signal itself if it is ours, or else one of ours that follows it."""
    if isinstance(signal, AbortSignal):
        return signal
    follower = AbortSignal()
    signal.add_listener(lambda *_: follower._abort(signal.reason))
    if signal.aborted:
        follower._abort(signal.reason)
    return follower
