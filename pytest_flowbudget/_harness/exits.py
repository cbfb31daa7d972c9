"""`os._exit(0)` in an implementation would end pytest with success."""

import contextlib
import os
from collections.abc import Callable, Iterator
from typing import NoReturn

real_exit = os._exit


@contextlib.contextmanager
def exit_guarded(halt: Callable[[str], NoReturn]) -> Iterator[None]:
    """A fork of the implementation's may still exit."""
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
