"""Ending processes. Run as a script, it cleans up after a run once its stdin closes.

A line of stdin is `+` or `-`, then `pid NUMBER` or `dir PATH_IN_HEXADECIMAL`. The script
starts with every run, so it imports next to nothing.
"""

import os
import sys

_SIGKILL = 9


def descendants(pid: int) -> set[int]:
    """With the rest of its session, if it leads one. Empty where there is no /proc."""
    below: dict[int, set[int]] = {}
    for name in filter(str.isdigit, os.listdir("/proc") if os.path.isdir("/proc") else ()):
        try:
            with open(f"/proc/{name}/stat", "rb") as file:
                _, parent, _, session = file.read().rpartition(b")")[2].split()[:4]
        except (OSError, ValueError):  # It has just ended.
            continue
        for above in {int(parent), int(session)} - {int(name)}:
            below.setdefault(above, set()).add(int(name))
    found, unvisited = set[int](), [pid]
    while unvisited:
        children = below.pop(unvisited.pop(), set())
        found |= children
        unvisited += children
    return found


def kill(*pids: int) -> None:
    """A negative number is a process group."""
    for pid in pids:
        try:
            os.kill(pid, _SIGKILL)
        except OSError:
            continue


def kill_tree(leader: int) -> None:
    """A process that leads a group of its own, and all that it started."""
    if os.name == "nt":
        import subprocess

        subprocess.run(["taskkill", "/F", "/T", "/PID", str(leader)], capture_output=True)
    else:
        kill(*descendants(leader), -leader, leader)


def _clean_up() -> None:
    left: set[str] = set()
    for line in sys.stdin:
        (left.add if line[0] == "+" else left.discard)(line[1:-1])
    for pid in (item for item in left if item.startswith("pid ")):
        kill_tree(int(pid[4:]))
    for folder in (item for item in left if item.startswith("dir ")):
        import shutil

        shutil.rmtree(bytes.fromhex(folder[4:]), ignore_errors=True)


if __name__ == "__main__":
    _clean_up()
