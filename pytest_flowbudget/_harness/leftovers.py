"""Folders and processes that must go however this process ends: by a signal or a crash too."""

import atexit
import contextlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from types import FrameType

from pytest_flowbudget._harness import janitor

_LONGEST_CLEAN_UP_S = 10
_MEMORY = "/dev/shm"
# By the process that it serves: a fork needs one of its own.
_janitors: dict[int, "subprocess.Popen[bytes]"] = {}


def track(leftover: Path | int) -> None:
    """A folder, or a process that leads a group of its own."""
    _tell("+", leftover)


def release(leftover: Path | int) -> None:
    _tell("-", leftover)


def new_folder() -> Path:
    folder = Path(tempfile.mkdtemp(prefix="flowbudget-", dir=_in_memory()))
    track(folder)
    return folder


def _in_memory() -> str | None:
    """A folder for each scenario, and an engine's syncs, cost much less there than on a disk."""
    if sys.platform != "linux" or "TMPDIR" in os.environ or not os.access(_MEMORY, os.W_OK):
        return None
    mount = os.statvfs(_MEMORY)
    is_roomy = mount.f_bavail * mount.f_frsize > 2**30
    return _MEMORY if is_roomy and not mount.f_flag & os.ST_NOEXEC else None


def remove_folder(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    release(folder)


def end_processes_in(folder: Path) -> None:
    """Those that this process started, and that work in this folder."""
    for pid in janitor.descendants(os.getpid()):
        with contextlib.suppress(OSError):
            if Path(f"/proc/{pid}/cwd").readlink().is_relative_to(folder.resolve()):
                janitor.kill(*janitor.descendants(pid), pid)


@atexit.register
def clean_up() -> None:
    if process := _janitors.pop(os.getpid(), None):
        with contextlib.suppress(OSError, subprocess.TimeoutExpired):
            process.communicate(timeout=_LONGEST_CLEAN_UP_S)


def _tell(sign: str, leftover: Path | int) -> None:
    if os.getpid() not in _janitors:
        if sign == "-":
            return
        _start_janitor()
    pipe = _janitors[os.getpid()].stdin
    item = f"pid {leftover}" if isinstance(leftover, int) else f"dir {bytes(leftover).hex()}"
    with contextlib.suppress(OSError):
        assert pipe
        pipe.write(f"{sign}{item}\n".encode())


def _start_janitor() -> None:
    _janitors[os.getpid()] = subprocess.Popen(
        [sys.executable, "-IS", janitor.__file__],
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


def _clean_up_and_die(number: int, _: FrameType | None) -> None:
    """The janitor would do it anyway, but only after our parent has seen us end."""
    clean_up()
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)


def _let_go_of_the_parents() -> None:
    for process in _janitors.values():
        assert process.stdin
        process.stdin.close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_let_go_of_the_parents)
