"""What runs inside a host."""

import atexit
import contextlib
import faulthandler
import gc
import io
import mmap
import os
import signal
import sys
import time
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

from pytest_flowbudget._harness import janitor, leftovers, watchdog
from pytest_flowbudget._harness.exits import real_exit
from pytest_flowbudget._harness.relay import OwnCoverage

Serve = Callable[[Any], Any]
STOP, STACKS = "stop", "stacks"
DUMP_SIGNAL = getattr(signal, "SIGUSR2", 0)
# Between scenarios only the kit runs, unless a thread of the implementation's keeps it from it.
_LONGEST_IDLE_S = 600
# The records of passed scenarios are kept, and each full collection goes through them all.
_OBJECTS_BETWEEN_COLLECTIONS = 10_000


class HostSetup(NamedTuple):
    folder: Path
    environment: dict[str, str]
    mark: str
    coverage_options: dict[str, Any] | None
    # A fork has its parent's end of the pipe too.
    inherited: Connection | None


class DebuggerPrompt(NamedTuple):
    """A debugger in the host has printed this, and waits for a line."""

    text: str


def shared_deadline(folder: Path) -> Any:
    """One `time.monotonic()`, at which the parent is to kill the host."""
    with (folder / "deadline").open("a+b") as file:
        file.truncate(8)
        return memoryview(mmap.mmap(file.fileno(), 8)).cast("d")


def run(serve: Serve, pipe: Connection, start: HostSetup) -> None:
    try:
        _set_up(pipe, start)
        _answer_all(serve, pipe, OwnCoverage(start.coverage_options))
    except (EOFError, ConnectionError):  # The parent is gone.
        janitor.kill_all([os.getpid()], start.mark)
    except BaseException:
        traceback.print_exc()
    finally:
        real_exit(1)


def _set_up(pipe: Connection, start: HostSetup) -> None:
    deadline = shared_deadline(start.folder)

    def tell_the_parent(moment: float | None) -> None:
        deadline[0] = moment or time.monotonic() + _LONGEST_IDLE_S

    watchdog.report_deadline = tell_the_parent
    if hasattr(os, "setsid"):
        os.setsid()
    for name in os.environ.keys() - start.environment.keys():
        del os.environ[name]
    os.environ.update(start.environment)
    leftovers.join_run(start.folder.parent)
    if start.inherited:
        start.inherited.close()
    gc.freeze()  # What the parent has dropped is the parent's to finalize.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit._clear()
    if sys.breakpointhook is sys.__breakpointhook__ and not os.environ.get("PYTHONBREAKPOINT"):
        sys.breakpointhook = lambda *_, **__: _debug(pipe)
    stacks = os.open(start.folder / STACKS, os.O_WRONLY | os.O_CREAT)
    faulthandler.enable(stacks)
    if DUMP_SIGNAL:
        faulthandler.unregister(DUMP_SIGNAL)
        signal.signal(DUMP_SIGNAL, signal.SIG_DFL)
        faulthandler.register(DUMP_SIGNAL, stacks, chain=True)


def _answer_all(serve: Serve, pipe: Connection, coverage: OwnCoverage) -> None:
    pid = os.getpid()
    while True:
        request, relay = pipe.recv()
        result = None
        error: BaseException | None = None
        with relay.collecting() if relay else contextlib.nullcontext():
            try:
                if request == STOP:
                    atexit._run_exitfuncs()
                    if relay:
                        relay.coverage = coverage.finish()
                else:
                    result = serve(request)
            except KeyboardInterrupt:
                error = KeyboardInterrupt()
            except BaseException:
                error = RuntimeError(f"in the host process:\n{traceback.format_exc()}")
        if os.getpid() != pid:  # The implementation forked, and its fork came back here.
            real_exit(0)
        pipe.send((result, error, relay))


def _debug(pipe: Connection) -> None:
    """pdb, at the parent's terminal. The host has none."""
    import pdb

    class Console(io.StringIO):
        def readline(self, size: int = -1) -> str:  # type: ignore[override]
            pipe.send(DebuggerPrompt(self.getvalue()))
            self.truncate(self.seek(0))
            return str(pipe.recv())

    console = Console()
    pdb.Pdb(stdin=console, stdout=console, nosigint=True).set_trace(sys._getframe(2))
