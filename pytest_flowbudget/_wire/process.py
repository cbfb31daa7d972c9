"""The child process itself: starting it, its pipes, and making sure that it ends."""

import contextlib
import os
import subprocess
import threading

from pytest_flowbudget._harness import leftovers

LONGEST_LINE = 16 * 2**20
_STDERR_KEPT = 2000
_GRACE_S = 1.0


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

    def __init__(
        self, argv: list[str], folder: str, stderr: StderrTail, env: dict[str, str] | None = None
    ) -> None:
        pipe, self._tree = subprocess.PIPE, leftovers.ProcessTree()
        self._popen = subprocess.Popen(
            argv,
            cwd=folder,
            env=self._tree.environment(env),
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            start_new_session=os.name == "posix",
        )
        self._tree.begins_with(self._popen.pid)
        assert self._popen.stdin and self._popen.stdout
        self._stdin, self._stdout = self._popen.stdin, self._popen.stdout
        self._drain = threading.Thread(
            target=self._keep_tail, args=[stderr], name="flowbudget", daemon=True
        )
        self._drain.start()

    def write(self, line: bytes) -> None:
        """From any thread. If it has exited or been stopped, the next read will say so."""
        with contextlib.suppress(OSError, ValueError):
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
        self._tree.end()
        status = self._popen.wait()
        self._drain.join(_GRACE_S)
        for stream in (self._stdin, self._stdout):
            with contextlib.suppress(OSError):
                stream.close()
        return status

    def kill(self) -> None:
        self._tree.kill()

    def _keep_tail(self, tail: StderrTail) -> None:
        assert self._popen.stderr
        with self._popen.stderr as stream:
            while data := os.read(stream.fileno(), 2**16):
                tail.add(data)
