"""Killing a process with all that it started. As a script, it cleans up once its stdin closes.

Its arguments are a run's folder and its mark. A line of stdin is a process that has started, or its
negative once it has ended. The script starts with every run, so it imports psutil only at the end.
"""

import os
import shutil
import sys
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress


def kill_all(leaders: Collection[int], mark: str) -> None:
    """With their descendants and sessions, and the orphans that have left both.

    An orphan is known by a variable whose name starts with `mark`, which it has inherited.
    """
    import psutil

    ourselves = psutil.Process()
    began = ourselves.create_time()
    adopters = {1, *(parent.pid for parent in ourselves.parents())}
    children, doomed = defaultdict(list), list(leaders)
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            if process.create_time() < began or pid == ourselves.pid:
                continue
            children[parent := process.ppid()].append(pid)
            is_in_session = hasattr(os, "getsid") and os.getsid(pid) in leaders
            is_orphan = parent in adopters or not psutil.pid_exists(parent)
            if is_in_session or (is_orphan and any(n.startswith(mark) for n in process.environ())):
                doomed.append(pid)
    for pid in doomed:
        doomed += children.pop(pid, [])
    for pid in sorted(doomed, key=lambda pid: pid == ourselves.pid):  # A host may end itself.
        with suppress(psutil.Error):
            psutil.Process(pid).kill()


if __name__ == "__main__":
    folder, mark = sys.argv[1:]
    running: set[int] = set()
    for number in map(int, sys.stdin):
        running = running | {number} if number > 0 else running - {-number}
    if running:
        kill_all(running, mark)
    shutil.rmtree(folder, ignore_errors=True)
