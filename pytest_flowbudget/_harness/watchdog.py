"""Interrupting an implementation that does not return."""

import contextlib
import signal
import threading
import time
from collections.abc import Callable, Iterator
from typing import NoReturn

from pytest_flowbudget._values.errors import Halt

# For an implementation that swallows the first interruption.
_AGAIN_AFTER_S = 1.0


def watchdog(
    seconds: float, halt: Callable[[], NoReturn], wake: Callable[[], None] | None = None
) -> contextlib.AbstractContextManager[None]:
    """Call `halt` in this thread if the block lasts too long. `wake` ends a blocked call."""
    if hasattr(signal, "setitimer") and threading.current_thread() is threading.main_thread():
        return _alarm(seconds, halt)
    return _injection(seconds, halt, wake)


@contextlib.contextmanager
def _alarm(seconds: float, halt: Callable[[], NoReturn]) -> Iterator[None]:
    """A signal also wakes a thread that is blocked on a lock. Another alarm is put back after."""
    started = time.monotonic()
    their_handler = signal.signal(signal.SIGALRM, lambda *_: halt())
    their_delay, their_interval = signal.setitimer(signal.ITIMER_REAL, seconds, _AGAIN_AFTER_S)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, their_handler or signal.SIG_DFL)
        if their_delay:
            left = max(their_delay - (time.monotonic() - started), 0.001)
            signal.setitimer(signal.ITIMER_REAL, left, their_interval)


class _Overdue(Halt):
    def __init__(self) -> None:
        super().__init__("overdue")


@contextlib.contextmanager
def _injection(
    seconds: float, halt: Callable[[], NoReturn], wake: Callable[[], None] | None
) -> Iterator[None]:
    """With no alarm, Python code can be stopped, but a blocked call only once it returns."""
    import ctypes

    thread, done, overdue = threading.get_ident(), threading.Event(), threading.Event()

    def interrupt() -> None:
        while not done.wait(_AGAIN_AFTER_S if overdue.is_set() else seconds):
            overdue.set()
            ctypes.pythonapi.PyThreadState_SetAsyncExc(
                ctypes.c_ulong(thread), ctypes.py_object(_Overdue)
            )
            if wake:
                wake()

    threading.Thread(target=interrupt, daemon=True).start()
    try:
        yield
    finally:
        done.set()
        if overdue.is_set():
            halt()
