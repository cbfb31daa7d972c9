"""A process that runs other people's code on request, so that this one outlives whatever happens.

It is a fork where that is safe, since that is quick. Otherwise it is a fresh interpreter.
"""

import contextlib
import math
import multiprocessing
import os
import re
import signal
import sys
import threading
import time
import traceback
import warnings
from collections.abc import Callable, Iterator, Mapping
from types import ModuleType
from typing import Any, NoReturn

from pytest_flowbudget._harness import host_loop, leftovers
from pytest_flowbudget._harness.host_loop import DebuggerPrompt, HostSetup, Serve
from pytest_flowbudget._harness.relay import Relay, coverage_options
from pytest_flowbudget._values.errors import Crash, Halt, Timeout
from pytest_flowbudget._values.tracebacks import their_frames

Terminal = Callable[[], contextlib.AbstractContextManager[object]]
_POLL_S = 0.05
# After a deadline, so that the host's own alarm comes first where it can.
_GRACE_S = 3.0
_LONGEST_STOP_S = 10
_MOST_WRITTEN = 50_000_000
_FRAME = re.compile(r'File "(.*)", line (\d+) in (.*)')


def can_fork() -> bool:
    """A fork has none of its parent's threads, and macOS's system libraries do not survive one."""
    theirs = [thread for thread in other_threads() if not thread.name.startswith("pytest_timeout")]
    is_wanted = os.environ.get("FLOWBUDGET_HOST") != "spawn"
    return hasattr(os, "fork") and sys.platform != "darwin" and is_wanted and not theirs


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


class Host:
    """It answers each request with `serve(request)`. Unless it forks, both have to pickle.

    `environment` replaces its variables. Within `terminal`, this process has the user's. Unless it
    `relays`, its warnings, logs and coverage stay its own.
    """

    def __init__(
        self,
        serve: Serve,
        *,
        forks: bool,
        environment: Mapping[str, str] | None = None,
        terminal: Terminal = contextlib.nullcontext,
        relays: bool = True,
    ) -> None:
        self._terminal, self._relays = terminal, relays
        self._tree = leftovers.ProcessTree()
        self._folder = leftovers.new_folder()
        self._deadline = host_loop.shared_deadline(self._folder)
        context = multiprocessing.get_context("fork" if forks else "spawn")
        self._pipe, theirs = context.Pipe()
        variables, inherited = self._tree.environment(environment), self._pipe if forks else None
        coverage = coverage_options() if relays else None
        start = HostSetup(self._folder, variables, self._tree.mark, coverage, inherited)
        self._process = context.Process(  # type: ignore[attr-defined]
            target=host_loop.run, args=(serve, theirs, start)
        )
        with theirs, _starting(forks):
            self._process.start()
        self._tree.begins_with(self._process.pid)
        self.is_running = True

    def ask(self, request: Any, is_overdue: Callable[[], object] = lambda: False) -> Any:
        """Raises `Crash` if the host ended, or had to be killed."""
        try:
            self._deadline[0] = math.inf
            relay = Relay.like_here() if self._relays else None
            answer = self._exchange((request, relay), is_overdue)
            while isinstance(answer, DebuggerPrompt):
                answer = self._exchange(self._typed_at(answer), is_overdue)
        except (EOFError, ConnectionError):
            self._process.join(_GRACE_S)
            status = self._process.exitcode or 0
            how = f"was killed by {signal.Signals(-status).name}" if status < 0 else None
            raise Crash(Halt(how or f"exited with status {status}", stack=self._kill())) from None
        except BaseException:
            self._kill()
            raise
        result, error, relay = answer
        if relay:
            relay.deliver()
        if error:
            raise error
        return result

    def stop(self, *, politely: bool = True) -> None:
        """End it and all that it started. Politely, it first runs its exit handlers."""
        if self.is_running and politely:
            deadline = time.monotonic() + _LONGEST_STOP_S
            with contextlib.suppress(Crash):
                self.ask(host_loop.STOP, lambda: time.monotonic() > deadline)
        self._kill()

    def _kill(self) -> str:
        """Returns the stacks that it wrote as it crashed or was halted."""
        if not self.is_running:
            return ""
        self.is_running = False
        self._tree.end()
        self._process.join()
        self._pipe.close()
        stacks = self._folder / host_loop.STACKS
        dump = stacks.read_text(errors="replace") if stacks.exists() else ""
        leftovers.remove_folder(self._folder)
        return _their_stacks(dump)

    def _exchange(self, message: object, is_overdue: Callable[[], object]) -> Any:
        self._pipe.send(message)
        written, late_polls = bytes_written(), 0
        while not self._pipe.poll(_POLL_S):
            # A fork of its own may hold the pipe open.
            if not self._process.is_alive() and not self._pipe.poll():
                raise EOFError
            # Counted, not timed, so that a machine that stood still is not held against it.
            late_polls = late_polls + 1 if time.monotonic() > self._deadline[0] else 0
            if late_polls > _GRACE_S / _POLL_S or is_overdue():
                self._halt(Timeout("timed out, and had to be killed (see --flowbudget-timeout)"))
            if bytes_written() - written > _MOST_WRITTEN:
                self._halt(Halt(f"printed more than {_MOST_WRITTEN:,} bytes, and was killed"))
        return self._pipe.recv()

    def _typed_at(self, prompt: DebuggerPrompt) -> str:
        with self._terminal():
            print(prompt.text, end="", flush=True)
            return sys.stdin.readline()

    def _halt(self, halt: Halt) -> NoReturn:
        if host_loop.DUMP_SIGNAL:
            with contextlib.suppress(OSError):
                os.kill(self._process.pid, host_loop.DUMP_SIGNAL)  # It writes its stacks, and dies.
            self._process.join(_GRACE_S)
        halt.stack = self._kill()
        raise Crash(halt)


@contextlib.contextmanager
def _starting(forks: bool) -> Iterator[None]:
    main = sys.modules["__main__"]
    if not forks:  # A fresh interpreter would run the main script again.
        sys.modules["__main__"] = ModuleType("__main__")
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*multi-threaded")  # Those that `can_fork` allows.
            yield
    finally:
        sys.modules["__main__"] = main


def _their_stacks(dump: str) -> str:
    """From what faulthandler wrote: a block for each thread, with the innermost frame first."""
    stacks = []
    for block in dump.split("\n\n"):
        above_ours = _FRAME.findall(block.partition(f'File "{host_loop.__file__}"')[0])
        frames = [traceback.FrameSummary(file, int(line), name) for file, line, name in above_ours]
        stacks.append(their_frames(frames[::-1]))
    return "in another thread:\n".join(filter(None, reversed(stacks)))
