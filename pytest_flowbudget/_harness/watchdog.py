"""Interrupting an implementation that has gone silent.

An alarm raises in it, so that the run can go on and name the cause. Where that does not reach it,
as in C, the parent of its host kills it.
"""

import contextlib
import math
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from types import FrameType
from typing import NoReturn

from pytest_flowbudget._values.errors import InputError

DEFAULT_TIMEOUT_S = 10.0
_START_UP_FACTOR, _SHORTEST_START_UP_S = 4, 15.0
# For an implementation that swallows the first interruption.
_AGAIN_AFTER_S = 0.5
_LONGEST_TIMEOUT_S = 10**6  # Timers overflow.
# A host tells its parent the `time.monotonic()` of each time-out; `None` between scenarios.
report_deadline: Callable[[float | None], None] = lambda deadline: None  # noqa: E731


def checked_timeout(seconds: float | None, option: str = "--flowbudget-timeout") -> float | None:
    if seconds is not None and not seconds > 0:
        raise InputError(f"{option} must be a number of seconds above 0")
    return seconds and min(seconds, _LONGEST_TIMEOUT_S)


class Watchdog:
    """Measures silence: the time since the last `progress`."""

    def __init__(self, timeout_s: float | None = None) -> None:
        self.timeout_s = self.allowed_s = timeout_s or DEFAULT_TIMEOUT_S
        self.start_up_s = max(_START_UP_FACTOR * self.timeout_s, _SHORTEST_START_UP_S)
        self.waits_for_imports = True
        self._is_watching = False
        self._heard_at = 0.0
        self._modules = 0

    def progress(self, in_s: float = 0) -> None:
        """From any thread. With `in_s`, the silence begins only after so long."""
        self._heard_at = max(self._heard_at, time.monotonic() + in_s)
        self._modules = len(sys.modules)
        self._report()

    def allow(self, seconds: float) -> None:
        self.allowed_s = seconds
        self.progress()

    @contextlib.contextmanager
    def watching(
        self, seconds: float, halt: Callable[[], NoReturn], wake: Callable[[], None] | None = None
    ) -> Iterator[None]:
        """Call `halt` in this thread after so long a silence. `wake` ends a blocked call."""
        on_main = threading.current_thread() is threading.main_thread()
        has_alarm = on_main and hasattr(signal, "setitimer")
        self._is_watching, self._heard_at = True, 0.0
        self.allow(seconds)
        try:
            with self._alarm(halt) if has_alarm else self._waking(halt, wake):
                yield
        finally:
            self._is_watching = False
            self._report()

    def _report(self) -> None:
        report_deadline(self._heard_at + self.allowed_s if self._is_watching else None)

    def _next_look_s(self, frame: FrameType | None) -> float:
        """Zero or less once the time is up."""
        if frame and any(_is_a_debuggers(each) for each, _ in traceback.walk_stack(frame)):
            self.allow(math.inf)
        if self.waits_for_imports and len(sys.modules) != self._modules:
            self.allow(max(self.allowed_s, self.start_up_s))
        return min(self._heard_at + self.allowed_s - time.monotonic(), self.timeout_s)

    @contextlib.contextmanager
    def _alarm(self, halt: Callable[[], NoReturn]) -> Iterator[None]:
        """A signal also wakes a thread that is blocked on a lock. Another alarm is put back."""

        def look(_: int, frame: FrameType | None) -> None:
            if (seconds := self._next_look_s(frame)) <= 0:
                halt()
            signal.setitimer(signal.ITIMER_REAL, seconds, _AGAIN_AFTER_S)

        started = time.monotonic()
        their_handler = signal.signal(signal.SIGALRM, look)
        delay, interval = signal.setitimer(signal.ITIMER_REAL, self.timeout_s, _AGAIN_AFTER_S)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, their_handler or signal.SIG_DFL)
            if delay:
                left = max(delay - (time.monotonic() - started), 0.001)
                signal.setitimer(signal.ITIMER_REAL, left, interval)

    @contextlib.contextmanager
    def _waking(
        self, halt: Callable[[], NoReturn], wake: Callable[[], None] | None
    ) -> Iterator[None]:
        """With no alarm, as on Windows, a call that waits for a child ends when that is killed."""
        done, overdue = threading.Event(), threading.Event()

        def watch(wake: Callable[[], None]) -> None:
            while not done.wait(max(seconds := self._next_look_s(None), 0)):
                if seconds <= 0:
                    overdue.set()
                    return wake()

        if wake:
            threading.Thread(target=watch, args=[wake], name="flowbudget", daemon=True).start()
        try:
            yield
        finally:
            done.set()
            if overdue.is_set():
                halt()


def _is_a_debuggers(frame: FrameType) -> bool:
    """Whether it is where pdb, or an editor's debugger, waits for its user."""
    module, function = frame.f_globals.get("__name__"), frame.f_code.co_name
    return (module, function) in (("pdb", "interaction"), ("pydevd", "do_wait_suspend"))
