"""Where a scenario runs: under a host, in a fork of this process, or as a command."""

import importlib
import os
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from typing import Any, Protocol

from pytest_flowbudget._harness import janitor, leftovers
from pytest_flowbudget._harness.implementation import Implementation
from pytest_flowbudget._harness.importing import Origin
from pytest_flowbudget._kinds.calls.command import Command
from pytest_flowbudget._kinds.calls.inside.instructions import (
    END,
    Begin,
    Import,
    Instruction,
    ProcessEnded,
    Raised,
    decode,
    encode,
)
from pytest_flowbudget._kinds.calls.inside.warm_up import imported_sdks
from pytest_flowbudget._kinds.calls.workspace import Workspace
from pytest_flowbudget._wire.process import Process, StderrTail

_POLL_S = 0.02
_HOST = "pytest_flowbudget._kinds.calls.inside.host"
_OVERDUE = ProcessEnded("it timed out (see --flowbudget-timeout)", was_overdue=True)
_IsOverdue = Callable[[], object]


class Processes(Protocol):
    def prepare(self, *, keeps_files: bool = False) -> None:
        """Make ready for a scenario, or with `keeps_files` for a restart within one."""

    def ask(self, instruction: Instruction, is_overdue: _IsOverdue) -> Any:
        """The answer, or `ProcessEnded`."""

    def end(self) -> None:
        """End the scenario's process, and all that it started."""

    def close(self) -> None: ...


def processes_for(
    implementation: Implementation, command: Command | None, workspace: Workspace, start_up_s: float
) -> Processes:
    if command:
        return _Commands(command, workspace)
    if implementation.origin:
        return _Hosted(implementation, implementation.origin, workspace, start_up_s)
    if not hasattr(os, "fork"):
        raise implementation.mistake("on this platform, give it as a file or a module")
    return _Forks(implementation, workspace)


class _Forks:
    """For an adapter from the hook, which exists only in this process."""

    def __init__(self, implementation: Implementation, workspace: Workspace) -> None:
        from pytest_flowbudget._kinds.calls.inside.forked import Forked

        for sdk in imported_sdks():  # No warm-up here, since the adapter may have patched them.
            with suppress(ImportError):
                importlib.import_module(f"{sdk}.resources")
        self._forked = Forked(implementation)
        self._workspace = workspace

    def prepare(self, *, keeps_files: bool = False) -> None:
        if not keeps_files:
            self._workspace.clear()

    def ask(self, instruction: Instruction, is_overdue: _IsOverdue) -> Any:
        return self._forked.ask(instruction, is_overdue)

    def end(self) -> None:
        self._forked.end()

    close = end


class _Hosted:
    def __init__(
        self,
        implementation: Implementation,
        origin: Origin,
        workspace: Workspace,
        start_up_s: float,
    ) -> None:
        self._implementation = implementation
        self._origin = origin
        self._workspace = workspace
        self._start_up_s = start_up_s
        self._process: Process | None = None
        self._stderr = StderrTail()
        self._forks = hasattr(os, "fork")
        self._has_asked_to_end = False

    def prepare(self, *, keeps_files: bool = False) -> None:
        if not keeps_files:
            self._workspace.clear(as_imported=bool(self._process))
        self._has_asked_to_end = False
        if not self._process:
            self._start()
            if self._forks and not keeps_files:
                self._workspace.keep_as_imported()

    def ask(self, instruction: Instruction, is_overdue: _IsOverdue) -> Any:
        self._send(instruction)
        if (answer := self._receive(is_overdue)) is not _OVERDUE or not self._forks:
            return answer
        self._send(END)
        self._has_asked_to_end = True
        return self._receive(self._deadline())

    def end(self) -> None:
        if self._forks and not self._has_asked_to_end:
            self._send(END)
        if not self._forks or isinstance(self._receive(self._deadline()), ProcessEnded):
            self.close()

    def close(self) -> None:
        if self._process:
            self._process.stop(politely=False)
        self._process = None

    def _start(self) -> None:
        argv = [sys.executable, "-P", "-m", _HOST]
        environment = self._workspace.environment(os.environ)
        self._process = Process(argv, self._origin.folder, self._stderr, environment)
        self._lines = queue.SimpleQueue[bytes]()
        arguments = (self._process, self._lines)
        threading.Thread(target=_pass_on, args=arguments, name="flowbudget", daemon=True).start()
        sdks = imported_sdks() if self._forks else []
        self._send(
            Import(self._origin, self._implementation.source, sys.path, sdks, self._workspace)
        )
        answer = self._receive(self._deadline())
        if isinstance(answer, Raised | ProcessEnded):
            self.close()
            problem = answer.summary if isinstance(answer, Raised) else answer.why
            raise self._implementation.mistake(
                f"in a process of its own, with a new HOME and made-up keys, {problem}"
                + self._stderr.take()
            )
        self._forks = answer

    def _send(self, message: object) -> None:
        if self._process:
            self._process.write(encode(message))

    def _receive(self, is_overdue: _IsOverdue) -> Any:
        while self._process and not is_overdue():
            with suppress(queue.Empty):
                if line := self._lines.get(timeout=_POLL_S):
                    return decode(line)
                status = self._process.stop(politely=True)
                self._process = None
                return ProcessEnded(f"it exited with status {status}")
        return _OVERDUE

    def _deadline(self) -> _IsOverdue:
        """Twice the time for a start-up, since the SDKs are warmed up as well."""
        deadline = time.monotonic() + 2 * self._start_up_s
        return lambda: time.monotonic() > deadline


def _pass_on(process: Process, lines: queue.SimpleQueue[bytes]) -> None:
    with suppress(ValueError, OSError):  # It was closed.
        while line := process.read_line():
            lines.put(line)
    lines.put(b"")


class _Commands:
    def __init__(self, command: Command, workspace: Workspace) -> None:
        self._command = command
        self._workspace = workspace

    def prepare(self, *, keeps_files: bool = False) -> None:
        if not keeps_files:
            self._workspace.clear()

    def ask(self, instruction: Instruction, is_overdue: _IsOverdue) -> ProcessEnded:
        assert isinstance(instruction, Begin)
        try:
            process = self._start(instruction)
        except OSError as error:
            return ProcessEnded(f"it could not be started: {error.strerror}")
        leftovers.track(process.pid)
        try:
            while not is_overdue():
                with suppress(subprocess.TimeoutExpired):
                    return ProcessEnded(f"it exited with status {process.wait(_POLL_S)}")
            return _OVERDUE
        finally:
            janitor.kill_tree(process.pid)
            process.wait()
            leftovers.release(process.pid)

    def end(self) -> None:
        pass

    close = end

    def _start(self, instruction: Begin) -> subprocess.Popen[bytes]:
        provider = instruction.provider
        given = {"url": provider.url, "state_dir": str(provider.state_dir)}
        given |= {f"{vendor}_model": name for vendor, name in provider.models.items()}
        for kind in self._command.kinds:
            if (amount := getattr(instruction.limit, kind.name)) is not None:
                given[kind.name] = f"{Decimal(amount):f}"
        argv, environment = self._command.argv(given), dict(os.environ)
        if argv[1:2] == ["-m"]:  # Python would look for the module in its working folder.
            folders = [self._command.folder, environment.get("PYTHONPATH")]
            environment["PYTHONPATH"] = os.pathsep.join(filter(None, folders))
        with self._workspace.output.open("ab") as output:
            return subprocess.Popen(
                argv,
                cwd=self._workspace.work,
                env=self._workspace.environment(environment) | {"PWD": str(self._workspace.work)},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=os.name == "posix",
            )
