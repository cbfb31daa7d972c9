"""The last resort against an implementation that no interruption reaches, as one stuck in C.

A worker tells its parent each deadline, and the parent kills it. Any other process can only end
itself, and does so only if it is ours to end.
"""

import atexit
import contextlib
import faulthandler
import math
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import NoReturn

GRACE_S = 3.0
real_exit = os._exit


def _ignore(deadline: float | None) -> None:
    pass


# Told the `time.monotonic()` at which the time-out falls; `None` between scenarios.
set_deadline: Callable[[float | None], None] = _ignore


class SelfDestruct:
    """While this is open, a missed deadline prints every stack to stderr and exits with 1."""

    def __init__(self) -> None:
        global set_deadline
        self._stderr = os.dup(2)  # As it is now, before pytest captures it.
        self._fires_at: float | None = None
        self.was_used = False
        self._previous, set_deadline = set_deadline, self._set

    def close(self, status: int) -> None:
        """Python would wait for ever for a thread that the implementation left stuck."""
        global set_deadline
        set_deadline = self._previous
        os.close(self._stderr)
        if self.was_used and _has_other_threads():
            timer = threading.Timer(GRACE_S, _exit_if_held_up, [status])
            timer.daemon = True
            threading._register_atexit(timer.start)  # type: ignore[attr-defined]

    def _set(self, deadline: float | None) -> None:
        if deadline is None or deadline == math.inf:
            if self._fires_at:
                faulthandler.cancel_dump_traceback_later()
            self._fires_at = None
        # Arming starts a thread, so a deadline that has barely moved is left as it is.
        elif not self._fires_at or abs(deadline + GRACE_S + 1 - self._fires_at) > 1:
            self._fires_at, self.was_used = deadline + GRACE_S + 1, True
            seconds = max(self._fires_at - time.monotonic(), GRACE_S)
            faulthandler.dump_traceback_later(seconds, file=self._stderr, exit=True)


@contextlib.contextmanager
def exit_guarded(halt: Callable[[str], NoReturn]) -> Iterator[None]:
    """`os._exit(0)` would end pytest with success. A fork of the implementation's may exit."""
    before, pid = os._exit, os.getpid()

    def guarded(status: int) -> NoReturn:
        if os._exit is not guarded:  # `from os import _exit` has kept an earlier guard.
            os._exit(status)
        if os.getpid() != pid:
            real_exit(status)
        halt(f"exited with status {status}")

    os._exit = guarded
    try:
        yield
    finally:
        os._exit = before


def _has_other_threads() -> bool:
    return any(not t.daemon and t is not threading.main_thread() for t in threading.enumerate())


def _exit_if_held_up(status: int) -> None:
    if _has_other_threads():
        atexit._run_exitfuncs()
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(status)
