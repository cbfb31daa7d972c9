"""Watching the processes that a run started."""

import contextlib
import os
import time


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


def is_running(pid):
    with contextlib.suppress(FileNotFoundError), open(f"/proc/{pid}/stat") as status:
        return status.read().rpartition(")")[2].split()[0] != "Z"
    with contextlib.suppress(ProcessLookupError):
        return os.kill(int(pid), 0) is None
    return False
