"""A forked process that answers requests, so that this one outlives whatever happens in it."""

import atexit
import contextlib
import faulthandler
import gc
import math
import mmap
import os
import pickle
import re
import select
import signal
import sys
import tempfile
import threading
import time
import traceback
import warnings
from collections.abc import Callable
from typing import Any, BinaryIO, Generic, NoReturn, TypeVar

from pytest_flowbudget._harness import backstop, janitor, leftovers
from pytest_flowbudget._harness.relay import Relay, WorkerCoverage
from pytest_flowbudget._values.errors import Crash, Halt, Timeout
from pytest_flowbudget._values.tracebacks import their_frames

_Request = TypeVar("_Request")
_Answer = TypeVar("_Answer")

_POLL_S = 0.05
_LONGEST_STOP_S = 10
# Between scenarios only the kit runs, unless a thread of the implementation's keeps it from it.
_LONGEST_IDLE_S = 600
_MOST_WRITTEN = 50_000_000
# The records of passed scenarios are kept, and each full collection goes through them all.
_OBJECTS_BETWEEN_COLLECTIONS = 10_000
_FRAME = re.compile(r'File "(.*)", line (\d+) in (.*)')
_STOP = "stop"


def can_fork() -> bool:
    """A fork has none of its parent's threads, and macOS's system libraries do not survive one."""
    theirs = [thread for thread in other_threads() if not thread.name.startswith("pytest_timeout")]
    return hasattr(os, "fork") and sys.platform != "darwin" and not theirs


def other_threads() -> list[threading.Thread]:
    """All but this one and the kit's own."""
    here = threading.current_thread()
    return [t for t in threading.enumerate() if t is not here and t.name != "flowbudget"]


def bytes_written() -> int:
    """Under pytest's capture, 1 and 2 are files, so writes that bypass `sys.stdout` show."""
    try:
        return os.fstat(1).st_size + os.fstat(2).st_size
    except OSError:
        return 0


class Worker(Generic[_Request, _Answer]):
    """It is forked at the first request, and again after it has ended."""

    def __init__(self, serve: Callable[[_Request], _Answer]) -> None:
        self._serve = serve
        self._pid = 0

    def ask(self, request: _Request, is_overdue: Callable[[], object] = bool) -> _Answer:
        """`serve(request)`, in the worker. Raises `Crash` if the worker ended, or had to be."""
        if not self._pid:
            self._fork()
        answer: _Answer = self._exchange((request,), is_overdue)
        return answer

    def stop(self) -> None:
        """Let it run its exit handlers, then end it and all that it started."""
        if self._pid:
            deadline = time.monotonic() + _LONGEST_STOP_S
            with contextlib.suppress(Crash):
                self._exchange(_STOP, lambda: time.monotonic() > deadline)
            self._kill()

    def _exchange(self, message: object, is_overdue: Callable[[], object]) -> Any:
        try:
            self._deadline[0] = math.inf
            with contextlib.suppress(BrokenPipeError):
                _send(self._requests, message)
            self._wait(is_overdue)
            answer, error, relay = pickle.load(self._answers)
        except (EOFError, pickle.UnpicklingError):
            status = self._kill()
            how = f"was killed by {signal.Signals(-status).name}" if status < 0 else None
            halt = Halt(how or f"exited with status {status}", stack=self._stack)
            raise Crash(halt) from None
        except BaseException:
            self._kill()
            raise
        relay.deliver()
        if error:
            raise error
        return answer

    def _wait(self, is_overdue: Callable[[], object]) -> None:
        ready, written, late_polls = select.poll(), bytes_written(), 0
        ready.register(self._answers, select.POLLIN)
        while not ready.poll(_POLL_S * 1000):
            if self._has_ended() and not ready.poll(0):  # A fork of its own holds the pipe open.
                raise EOFError
            # Counted, not timed, so that a machine that stood still is not held against it.
            late_polls = late_polls + 1 if time.monotonic() > self._deadline[0] else 0
            if late_polls > backstop.GRACE_S / _POLL_S or is_overdue():
                self._halt(Timeout("timed out, and had to be killed (see --flowbudget-timeout)"))
            if bytes_written() - written > _MOST_WRITTEN:
                self._halt(Halt(f"printed more than {_MOST_WRITTEN:,} bytes, and was killed"))

    def _halt(self, halt: Halt) -> NoReturn:
        started = janitor.descendants(self._pid)
        os.kill(self._pid, signal.SIGUSR2)  # It writes its stacks, and dies.
        for _ in range(int(backstop.GRACE_S / _POLL_S)):
            if not self._has_ended():
                time.sleep(_POLL_S)
        janitor.kill(*started)
        self._kill()
        halt.stack = self._stack
        raise Crash(halt)

    def _has_ended(self) -> bool:
        return bool(os.waitid(os.P_PID, self._pid, os.WEXITED | os.WNOHANG | os.WNOWAIT))

    def _kill(self) -> int:
        """Returns its exit status."""
        pid, self._pid = self._pid, 0
        if not pid:
            return 0
        janitor.kill_tree(pid)
        leftovers.release(pid)
        _, status = os.waitpid(pid, 0)
        self._dump.seek(0)
        self._stack = _their_stacks(self._dump.read().decode(errors="replace"))
        for file in (self._requests, self._answers, self._dump):
            with contextlib.suppress(OSError):
                file.close()
        return os.waitstatus_to_exitcode(status)

    def _fork(self) -> None:
        self._deadline: Any = memoryview(mmap.mmap(-1, 8)).cast("d")
        self._dump = tempfile.TemporaryFile()  # noqa: SIM115
        requests, self._requests = _pipe()
        self._answers, answers = _pipe()
        sys.stdout.flush()
        sys.stderr.flush()
        with warnings.catch_warnings(action="ignore"):  # Of the threads that `can_fork` allows.
            self._pid = os.fork()
        if self._pid == 0:
            try:
                self._requests.close()
                self._become_the_worker()
                self._answer_all(requests, answers)
            except EOFError:  # The parent is gone.
                janitor.kill_tree(os.getpid())
            except BaseException:
                traceback.print_exc()
            finally:
                backstop.real_exit(1)
        leftovers.track(self._pid)
        requests.close()
        answers.close()

    def _become_the_worker(self) -> None:
        def tell_the_parent(deadline: float | None) -> None:
            self._deadline[0] = deadline or time.monotonic() + _LONGEST_IDLE_S

        os.setsid()
        gc.freeze()  # What the parent has dropped is the parent's to finalize.
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        atexit._clear()
        backstop.set_deadline = tell_the_parent
        faulthandler.enable(self._dump)
        faulthandler.unregister(signal.SIGUSR2)
        signal.signal(signal.SIGUSR2, signal.SIG_DFL)
        faulthandler.register(signal.SIGUSR2, self._dump, chain=True)

    def _answer_all(self, requests: BinaryIO, answers: BinaryIO) -> None:
        coverage, pid = WorkerCoverage(), os.getpid()
        while True:
            message, relay, answer, error = pickle.load(requests), Relay(), None, None
            with relay.collecting():
                try:
                    if message == _STOP:
                        atexit._run_exitfuncs()
                        leftovers.clean_up()
                        relay.coverage = coverage.finish()
                    else:
                        answer = self._serve(*message)
                except BaseException as raised:
                    error = _portable(raised)
            if os.getpid() != pid:  # The implementation forked, and its fork came back here.
                backstop.real_exit(0)
            _send(answers, (answer, error, relay))


def _pipe() -> tuple[BinaryIO, BinaryIO]:
    reading, writing = os.pipe()
    return open(reading, "rb"), open(writing, "wb")  # noqa: SIM115


def _send(pipe: BinaryIO, message: object) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()


def _portable(error: BaseException) -> BaseException:
    if isinstance(error, KeyboardInterrupt):
        return KeyboardInterrupt()
    return RuntimeError(f"in the worker:\n{''.join(traceback.format_exception(error))}")


def _their_stacks(dump: str) -> str:
    """From what faulthandler wrote: a block for each thread, with the innermost frame first."""
    stacks = []
    for block in dump.split("\n\n"):
        above_ours = _FRAME.findall(block.partition(f'File "{__file__}"')[0])
        frames = [traceback.FrameSummary(file, int(line), name) for file, line, name in above_ours]
        stacks.append(their_frames(frames[::-1]))
    return "in another thread:\n".join(filter(None, reversed(stacks)))
