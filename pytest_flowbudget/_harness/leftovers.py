"""Folders and processes that must go however a run ends: by a signal or a crash too.

A run has one folder, and one janitor process that outlives it. Its hosts share both.
"""

import atexit
import contextlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Mapping
from pathlib import Path
from types import FrameType

from pytest_flowbudget._harness import janitor

_LONGEST_CLEAN_UP_S = 10
_MEMORY = "/dev/shm"
_root: Path | None = None
_janitor: "subprocess.Popen[bytes] | None" = None


class ProcessTree:
    """A process that leads a session, and all that it starts. Start it in `environment`."""

    def __init__(self) -> None:
        self.mark = f"{_mark_of(root())}_{os.urandom(4).hex().upper()}"
        self._leader = 0

    def environment(self, variables: Mapping[str, str] | None = None) -> dict[str, str]:
        return {**(os.environ if variables is None else variables), self.mark: "1"}

    def begins_with(self, pid: int) -> None:
        self._leader = pid
        _tell_the_janitor(pid)

    def kill(self) -> None:
        if leader := self._leader:
            janitor.kill_all([leader], self.mark)

    def end(self) -> None:
        """Kill it for the last time, since its number may be given to another process."""
        self.kill()
        _tell_the_janitor(-self._leader)
        self._leader = 0


def root() -> Path:
    global _root
    if not _root:
        _root = Path(tempfile.mkdtemp(prefix="flowbudget-", dir=_in_memory()))
        _start_janitor(_root)
    return _root


def join_run(folder: Path) -> None:
    """In a host."""
    global _root
    _root = folder


def new_folder() -> Path:
    root().mkdir(exist_ok=True)  # An implementation may have removed it.
    return Path(tempfile.mkdtemp(dir=root()))


def remove_folder(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)


def end_processes_in(folder: Path) -> None:
    """Those that this process started, and that work in this folder."""
    import psutil

    for child in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error):
            if Path(child.cwd()).is_relative_to(folder.resolve()):
                for process in [*child.children(recursive=True), child]:
                    process.kill()


def _mark_of(folder: Path) -> str:
    return folder.name.upper().replace("-", "_")


def _in_memory() -> str | None:
    """A folder for each scenario, and an engine's syncs, cost much less there than on a disk."""
    if sys.platform != "linux" or "TMPDIR" in os.environ or not os.access(_MEMORY, os.W_OK):
        return None
    mount = os.statvfs(_MEMORY)
    is_roomy = mount.f_bavail * mount.f_frsize > 2**30
    return _MEMORY if is_roomy and not mount.f_flag & os.ST_NOEXEC else None


def _tell_the_janitor(number: int) -> None:
    if _janitor and _janitor.stdin and number:
        with contextlib.suppress(OSError):
            _janitor.stdin.write(b"%d\n" % number)


def _start_janitor(folder: Path) -> None:
    global _janitor
    _janitor = subprocess.Popen(
        [sys.executable, "-P", janitor.__file__, folder, _mark_of(folder)],
        bufsize=0,
        stdin=subprocess.PIPE,
        cwd=os.path.abspath(os.sep),
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )
    if threading.current_thread() is threading.main_thread():
        for number in (getattr(signal, name, None) for name in ("SIGTERM", "SIGHUP")):
            if number and signal.getsignal(number) == signal.SIG_DFL:
                signal.signal(number, _clean_up_and_die)


@atexit.register
def _clean_up() -> None:
    if _janitor:
        with contextlib.suppress(OSError, ValueError, subprocess.TimeoutExpired):
            _janitor.communicate(timeout=_LONGEST_CLEAN_UP_S)


def _clean_up_and_die(number: int, _: FrameType | None) -> None:
    """The janitor would do it anyway, but only after our parent has seen us end."""
    _clean_up()
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)


def _leave_the_janitor_to_the_parent() -> None:
    """It waits until every copy of its pipe is closed."""
    global _janitor
    if _janitor and _janitor.stdin:
        _janitor.stdin.close()
        _janitor.returncode = 0  # Or dropping it would warn that it still runs.
    _janitor = None


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leave_the_janitor_to_the_parent)
