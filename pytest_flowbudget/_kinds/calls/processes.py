"""Where a scenario runs: under a host, in a fork of this process, or as a command."""

import importlib
import os
import subprocess
from collections.abc import Callable, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import partial
from itertools import takewhile
from typing import Any, Protocol

from pytest_flowbudget._harness import leftovers
from pytest_flowbudget._harness.host import Host, can_fork
from pytest_flowbudget._harness.implementation import Implementation
from pytest_flowbudget._harness.importing import Origin, import_adapter
from pytest_flowbudget._harness.kind import Kind
from pytest_flowbudget._kinds.calls.command import Command
from pytest_flowbudget._kinds.calls.inside.instructions import (
    Begin,
    End,
    Instruction,
    Load,
    ProcessEnded,
    Raised,
)
from pytest_flowbudget._kinds.calls.inside.loaded_adapter import (
    Forks,
    IsOverdue,
    LoadedAdapter,
    answer_of,
    overdue_in,
)
from pytest_flowbudget._kinds.calls.inside.warm_up import imported_sdks
from pytest_flowbudget._kinds.calls.workspace import Workspace

_POLL_S = 0.02
_IMPORTED_EACH_TIME = (
    "the adapter is imported anew for each scenario, which is slow: its import leaves a thread, a "
    "process or an open file, or this system cannot fork"
)


class Processes(Protocol):
    # For the summary.
    notes: Sequence[str] = ()

    def prepare(self, *, keeps_files: bool = False) -> None:
        """Make ready for a scenario, or with `keeps_files` for a restart within one."""

    def ask(self, instruction: Instruction, is_overdue: IsOverdue) -> Any:
        """The answer, or `ProcessEnded`."""

    def end(self, *, as_in_a_crash: bool = False) -> None:
        """End the scenario's process, and all that it started."""

    def close(self) -> None: ...


def processes_for(
    implementation: Implementation, command: Command | None, workspace: Workspace, start_up_s: float
) -> Processes:
    if command:
        return _Commands(command, workspace)
    load = implementation.reload
    if implementation.origin:
        load = partial(
            _imported, implementation.origin, implementation.source, implementation.known
        )
    elif not load or (implementation.may_be_forked and can_fork()):
        return _HookForks(implementation, workspace)
    return _Hosted(implementation, load, workspace, start_up_s)


def _imported(origin: Origin, source: str, known: Sequence[Kind]) -> Implementation:
    return Implementation(import_adapter(origin, source), source, known)


class _HookForks(Forks, Processes):
    """For an adapter from the hook, which this process already has."""

    def __init__(self, implementation: Implementation, workspace: Workspace) -> None:
        super().__init__(implementation)
        for sdk in imported_sdks():  # No warm-up here, since the adapter may have patched them.
            with suppress(ImportError):
                importlib.import_module(f"{sdk}.resources")
        self._workspace = workspace

    def prepare(self, *, keeps_files: bool = False) -> None:
        if not keeps_files:
            self._workspace.clear()

    def close(self) -> None:
        self.end()


class _Hosted(Processes):
    """Where its host cannot fork, each scenario has a new host."""

    def __init__(
        self,
        implementation: Implementation,
        load: Callable[[], Implementation],
        workspace: Workspace,
        start_up_s: float,
    ) -> None:
        self._implementation, self._load, self._workspace = implementation, load, workspace
        self._patience_s = 2 * start_up_s  # The SDKs are warmed up as well.
        self._host: Host | None = None
        self._forks = False

    def prepare(self, *, keeps_files: bool = False) -> None:
        is_running = bool(self._host and self._host.is_running)
        if not keeps_files:
            self._workspace.clear(as_imported=is_running)
        self._workspace.overdue_flag.unlink(missing_ok=True)
        if not is_running:
            self._start()
            if self._forks and not keeps_files:
                self._workspace.keep_as_imported()

    def ask(self, instruction: Instruction, is_overdue: IsOverdue) -> Any:
        assert self._host
        has_to_kill: IsOverdue | None = None

        def leaves_it_to_the_host() -> object:
            """The host ends the scenario's fork, and so need not be started again."""
            nonlocal has_to_kill
            if not has_to_kill and is_overdue():
                self._workspace.overdue_flag.touch()
                has_to_kill = overdue_in(self._patience_s)
            return has_to_kill and has_to_kill()

        return answer_of(
            self._host, instruction, leaves_it_to_the_host if self._forks else is_overdue
        )

    def end(self, *, as_in_a_crash: bool = False) -> None:
        if self._host and self._host.is_running and self._forks:
            answer_of(self._host, End(as_in_a_crash), overdue_in(self._patience_s))
        else:
            self.close()

    def close(self) -> None:
        if self._host:
            self._host.stop(politely=False)

    def _start(self) -> None:
        environment = self._workspace.environment(os.environ)
        self._host = Host(LoadedAdapter(), forks=False, environment=environment, relays=False)
        load = Load(self._load, imported_sdks(), self._workspace)
        answer = answer_of(self._host, load, overdue_in(self._patience_s))
        if isinstance(answer, Raised | ProcessEnded):
            self.close()
            problem = answer.summary if isinstance(answer, Raised) else answer.why
            raise self._implementation.mistake(
                f"in a process of its own, with a new HOME and made-up keys, {problem}"
            )
        self._forks = answer
        self.notes = () if self._forks else (_IMPORTED_EACH_TIME,)


class _Commands(Processes):
    def __init__(self, command: Command, workspace: Workspace) -> None:
        self._command = command
        self._workspace = workspace

    def prepare(self, *, keeps_files: bool = False) -> None:
        if not keeps_files:
            self._workspace.clear()

    def ask(self, instruction: Instruction, is_overdue: IsOverdue) -> ProcessEnded:
        assert isinstance(instruction, Begin)
        tree = leftovers.ProcessTree()
        try:
            process = self._start(instruction, tree)
        except OSError as error:
            return ProcessEnded(f"it could not be started: {error.strerror}")
        tree.begins_with(process.pid)
        try:
            while not is_overdue():
                with suppress(subprocess.TimeoutExpired):
                    return ProcessEnded(f"it exited with status {process.wait(_POLL_S)}")
            return ProcessEnded("it timed out (see --flowbudget-timeout)", was_overdue=True)
        finally:
            tree.end()
            process.wait()

    def end(self, *, as_in_a_crash: bool = False) -> None:
        pass

    def close(self) -> None:
        pass

    def _start(self, instruction: Begin, tree: leftovers.ProcessTree) -> subprocess.Popen[bytes]:
        provider = instruction.provider
        given = {"url": provider.url, "state_dir": str(provider.state_dir)}
        given |= {f"{vendor}_model": name for vendor, name in provider.models.items()}
        for kind in self._command.kinds:
            if (amount := getattr(instruction.limit, kind.name)) is not None:
                given[kind.name] = f"{Decimal(amount):f}"
        argv, environment = self._command.argv(given), tree.environment()
        if "-m" in takewhile(lambda word: word.startswith("-"), argv[1:]):
            # Python would look for the module in its working folder.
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
