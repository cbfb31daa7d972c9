"""Putting a scenario's runs to an implementation, through its restarts."""

import contextlib
import time
from collections.abc import Callable, Iterator

from pytest_flowbudget._harness.calls import Caller, is_context_manager
from pytest_flowbudget._harness.implementation import Implementation
from pytest_flowbudget._harness.supervisor import Supervisor
from pytest_flowbudget._kinds.steps.record import RunRecord
from pytest_flowbudget._kinds.steps.scenario import Scenario
from pytest_flowbudget._kinds.steps.subject import Subject
from pytest_flowbudget._kinds.steps.world import ScenarioWorld, WorldState
from pytest_flowbudget._values.errors import Crash
from pytest_flowbudget._values.text import brief

_QUARTER_HOUR_S = 900


class EngineProcess:
    """The implementation from one restart to the next."""

    def __init__(self, state: WorldState, call: Caller) -> None:
        self.state, self.call = state, call
        self.implementation = state.subject.implementation
        self._exits = contextlib.ExitStack()

    def __enter__(self) -> "EngineProcess":
        self._exits.__enter__()
        return self

    def __exit__(self, *error: object) -> None:
        self._exits.__exit__(*error)  # type: ignore[arg-type]

    def begin(self) -> None:
        with self.state.supervisor.starting():
            self._exits.enter_context(_lifetime(self.implementation, self.call, self.state.world))

    def restart(self) -> None:
        self._exits.close()
        if self.implementation.child:
            self.implementation.child.stop()
        self.state.restart()
        self.begin()


# Takes the implementation through one run, and adds what it claims to the record.
Drive = Callable[[EngineProcess, RunRecord], None]


def observe(
    supervisor: Supervisor, subject: Subject, drive: Drive, scenario: Scenario
) -> list[RunRecord]:
    """One record for each run. A crash ends the scenario."""
    started = time.time()
    records = perform_runs(WorldState(supervisor, subject, scenario), drive, scenario)
    # On the real clock, midnight may have passed in the engine's zone, whichever that is.
    midnight_perhaps = started // _QUARTER_HOUR_S != time.time() // _QUARTER_HOUR_S
    if midnight_perhaps and not subject.implementation.supports("clock"):
        return perform_runs(WorldState(supervisor, subject, scenario), drive, scenario)
    return records


def perform_runs(state: WorldState, drive: Drive, scenario: Scenario) -> list[RunRecord]:
    records: list[RunRecord] = []
    try:
        with (
            contextlib.closing(state),
            state.supervisor.scenario() as call,
            EngineProcess(state, call) as process,
        ):
            for run in scenario.runs:
                records.append(RunRecord(run))
                state.begin(records[-1])
                if len(records) == 1:
                    process.begin()
                elif run.restart or state.was_killed:
                    process.restart()
                drive(process, records[-1])
                state.live.end()
    except Crash as crash:
        if not records:
            state.begin(record := RunRecord(scenario.runs[0]))
            records.append(record)
        records[-1].crash = crash
    if state.mistake:
        raise state.mistake
    return records


@contextlib.contextmanager
def _lifetime(implementation: Implementation, call: Caller, world: ScenarioWorld) -> Iterator[None]:
    lifetime = implementation.member("lifetime")
    manager = call(lifetime, world) if lifetime else contextlib.nullcontext()
    if not is_context_manager(manager):
        raise implementation.mistake(
            f"lifetime returned {brief(manager)}. Make it a context manager, for example with "
            "@contextlib.contextmanager."
        )
    with call.entered(manager):
        yield
