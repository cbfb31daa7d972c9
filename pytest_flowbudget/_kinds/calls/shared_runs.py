"""Runs that pytest-xdist's workers share, so that each scenario is played by only one of them."""

import hashlib
import os
import pickle
from collections.abc import Callable
from pathlib import Path

from pytest_flowbudget._kinds.calls.run import CallRun


def played_once(folder: Path | None, key: str, play: Callable[[], CallRun]) -> CallRun:
    """A worker that wants a run which another is playing waits for it."""
    if not folder or os.name != "posix":
        return play()
    import fcntl

    with (folder / hashlib.sha256(key.encode()).hexdigest()).open("a+b") as file:
        fcntl.lockf(file, fcntl.LOCK_EX)  # Unlike `flock`, a fork does not inherit this.
        file.seek(0)
        try:
            run: CallRun = pickle.load(file)
        except (EOFError, pickle.UnpicklingError):
            run = play()
            file.truncate(0)
            pickle.dump(run, file)
        return run
