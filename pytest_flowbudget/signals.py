"""Abort signals after the WHATWG DOM standard, for threads and for asyncio."""

from __future__ import annotations

import contextlib
import logging
import threading
import weakref
from collections.abc import Callable, Generator, Iterable
from typing import Any, Protocol

__all__ = ["AbortController", "AbortError", "AbortSignal"]

_Listener = Callable[[Any], object]

# One lock for the whole graph, so that a signal and its dependents are marked as one act.
# Reentrant, because a finalizer may abort a signal in the thread that holds it.
_graph_lock = threading.RLock()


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
        """A signal that fires with a `TimeoutError`, from a timer thread."""
        if not 0 <= seconds <= threading.TIMEOUT_MAX:
            raise ValueError(f"a timeout is zero or more seconds, not {seconds!r}")
        signal = AbortSignal()
        timer = threading.Timer(seconds, signal._abort, [TimeoutError(f"{seconds} s have passed")])
        timer.daemon = True
        timer.start()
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
        return marked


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


def _notify(marked: list[AbortSignal]) -> None:
    for signal in marked:
        while True:
            # One at a time, so that a listener can remove one that has not run yet.
            with _graph_lock:
                if not signal._listeners:
                    break
                listener = signal._listeners.pop(0)
            try:
                listener(signal._reason)
            except Exception:
                logging.getLogger(__name__).exception("an abort listener raised")


def _adopt(signal: _SignalLike) -> AbortSignal:
    """The signal itself if it is ours, or else one of ours that follows it."""
    if isinstance(signal, AbortSignal):
        return signal
    follower = AbortSignal()
    signal.add_listener(lambda *_: follower._abort(signal.reason))
    if signal.aborted:
        follower._abort(signal.reason)
    return follower
