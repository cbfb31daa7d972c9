"""Putting a scenario to an implementation."""

import contextlib
import time
from collections.abc import Iterator, Mapping
from typing import Any

from pytest_flowbudget._harness.calls import Caller, is_context_manager
from pytest_flowbudget._harness.implementation import Implementation
from pytest_flowbudget._harness.sandbox import Sandbox
from pytest_flowbudget._kinds.steps.guard_driver import drive_guard
from pytest_flowbudget._kinds.steps.observation import Observation
from pytest_flowbudget._kinds.steps.scenario import Scenario
from pytest_flowbudget._kinds.steps.world import World, WorldState
from pytest_flowbudget._values.errors import Crash
from pytest_flowbudget._values.text import brief

_QUARTER_HOUR_S = 900


def observe(sandbox: Sandbox, scenario: Scenario) -> list[Observation]:
    """One observation for each run. A crash ends the scenario."""
    started = time.time()
    observations = perform_runs(WorldState(sandbox, scenario), scenario)
    # On the real clock, midnight may have passed in the engine's zone, whichever that is.
    midnight_perhaps = started // _QUARTER_HOUR_S != time.time() // _QUARTER_HOUR_S
    if midnight_perhaps and not sandbox.implementation.supports("clock"):
        return perform_runs(WorldState(sandbox, scenario), scenario)
    return observations


def perform_runs(stage: WorldState, scenario: Scenario) -> list[Observation]:
    implementation = stage.sandbox.implementation
    drive = drive_guard if implementation.is_guard else _drive_flow
    observations: list[Observation] = []
    try:
        with (
            contextlib.closing(stage),
            stage.sandbox.scenario() as call,
            contextlib.ExitStack() as life,
        ):
            for run in scenario.runs:
                restarting = bool(observations) and (run.restart or stage.was_killed)
                observations.append(Observation(run))
                stage.begin(observations[-1])
                if restarting:
                    life.close()
                    if implementation.child:
                        implementation.child.stop()
                    stage.restart()
                if restarting or len(observations) == 1:
                    with stage.sandbox.starting():
                        life.enter_context(_lifetime(implementation, call, stage.world))
                drive(implementation, call, stage.world, observations[-1])
                stage.end()
    except Crash as crash:
        observations = observations or [Observation(scenario.runs[0])]
        observations[-1].crash = crash
    if stage.mistake:
        raise stage.mistake
    return observations


@contextlib.contextmanager
def _lifetime(implementation: Implementation, call: Caller, world: World) -> Iterator[None]:
    lifetime = implementation.member("lifetime")
    manager = call(lifetime, world) if lifetime else contextlib.nullcontext()
    if not is_context_manager(manager):
        raise implementation.mistake(
            f"lifetime returned {brief(manager)}. Make it a context manager, for example with "
            "@contextlib.contextmanager."
        )
    with call.entered(manager):
        yield


def _drive_flow(
    implementation: Implementation, call: Caller, world: World, observation: Observation
) -> None:
    result = call(implementation.member("run_flow"), observation.run.flow(), world)
    observation.refusals = _dicts(implementation, result, "refusals", "kind")
    observation.journal = _dicts(implementation, result, "journal", "type")
    for entry in observation.journal:
        if entry["type"] == "run.completed":
            observation.reason = str(entry.get("completionReason"))
            observation.refusal = entry.get("refusal")


def _dicts(
    implementation: Implementation, result: object, key: str, label: str
) -> list[dict[str, Any]]:
    items = result.get(key) if isinstance(result, Mapping) else None
    if not isinstance(items, list | tuple):
        came = f"a mapping with no list under {key!r}" if isinstance(result, Mapping) else None
        raise implementation.mistake(
            f"run_flow returned {came or type(result).__name__}. "
            'Return {"refusals": [...], "journal": [...]}.'
        )
    for item in items:
        if not isinstance(item, Mapping) or not isinstance(item.get(label), str):
            came = f"the keys {brief(list(item))}" if isinstance(item, Mapping) else None
            raise implementation.mistake(
                f"run_flow returned {key} with an item that has "
                f"{came or f'the type {type(item).__name__}'}. Each must be a dict with {label!r}."
            )
    return [dict(item) for item in items]
