"""The child process itself: starting it, its pipes, and making sure that it ends."""

import atexit
import contextlib
import os
import signal
import subprocess
import threading
from types import FrameType

LONGEST_LINE = 16 * 2**20
_STDERR_KEPT = 2000
_GRACE_S = 1.0
_running: set["Process"] = set()


class StderrTail:
    """Outlives each process, so that a crash's last words can be shown after the restart."""

    def __init__(self) -> None:
        self.size = 0
        self._tail = b""

    def add(self, data: bytes) -> None:
        self.size += len(data)
        self._tail = (self._tail + data)[-_STDERR_KEPT:]

    def take(self) -> str:
        tail, self._tail = self._tail, b""
        text = tail.decode(errors="replace").strip()
        return f"\nthe end of its stderr:\n{text}" if text else ""


class Process:
    """In a process group of its own, where there are such, so that its children end with it."""

    def __init__(self, argv: list[str], folder: str, stderr: StderrTail) -> None:
        pipe = subprocess.PIPE
        self._popen = subprocess.Popen(
            argv,
            cwd=folder,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            start_new_session=os.name == "posix",
        )
        _running.add(self)
        _end_children_when_terminated()
        assert self._popen.stdin and self._popen.stdout
        self._stdin, self._stdout = self._popen.stdin, self._popen.stdout
        self._drain = threading.Thread(target=self._keep_tail, args=[stderr], daemon=True)
        self._drain.start()

    def write(self, line: bytes) -> None:
        with contextlib.suppress(OSError):  # If it has exited, the next read will say so.
            self._stdin.write(line)
            self._stdin.flush()

    def read_line(self) -> bytes:
        """Empty at the end of its output; with no newline if it is too long."""
        return self._stdout.readline(LONGEST_LINE)

    def stop(self, *, politely: bool) -> int:
        """Politely, it has a moment to exit by itself once its stdin closes. Returns its status."""
        if politely:
            with contextlib.suppress(OSError, subprocess.TimeoutExpired):
                self._stdin.close()
                self._popen.wait(_GRACE_S)
        self.kill()
        status = self._popen.wait()
        self._drain.join(_GRACE_S)
        for stream in (self._stdin, self._stdout):
            with contextlib.suppress(OSError):
                stream.close()
        _running.discard(self)
        return status

    def kill(self) -> None:
        with contextlib.suppress(OSError):
            if hasattr(os, "killpg"):
                os.killpg(self._popen.pid, signal.SIGKILL)
            else:
                subprocess.run(
                    ["taskkill", "/F", "/T", "/PID", str(self._popen.pid)], capture_output=True
                )

    def _keep_tail(self, tail: StderrTail) -> None:
        assert self._popen.stderr
        with self._popen.stderr as stream:
            while data := os.read(stream.fileno(), 2**16):
                tail.add(data)


@atexit.register
def _kill_all() -> None:
    for process in list(_running):
        process.kill()


def _end_children_when_terminated() -> None:
    """These signals skip all clean-up, and do not reach another process group."""
    if threading.current_thread() is threading.main_thread():
        for number in (getattr(signal, name, None) for name in ("SIGTERM", "SIGHUP")):
            if number and signal.getsignal(number) == signal.SIG_DFL:
                signal.signal(number, _die_with_children)


def _die_with_children(number: int, _: FrameType | None) -> None:
    _kill_all()
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
