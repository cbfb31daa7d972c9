"""The `flowbudget_run` fixture."""

import copy
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import pytest

from pytest_flowbudget._harness.implementation import Implementation
from pytest_flowbudget._harness.supervisor import Supervisor
from pytest_flowbudget._harness.watchdog import checked_timeout
from pytest_flowbudget._kinds.flow.driver import drive
from pytest_flowbudget._kinds.steps.driver import perform_runs
from pytest_flowbudget._kinds.steps.record import RunRecord
from pytest_flowbudget._kinds.steps.scenario import FlowRun, Scenario, Step, StepAttempt
from pytest_flowbudget._kinds.steps.scenario_json import AMOUNTS, attempt_from_json
from pytest_flowbudget._kinds.steps.world import ScenarioWorld, WorldState
from pytest_flowbudget._values.amounts import total_of
from pytest_flowbudget._values.calendar import checked_zone, epoch_ms
from pytest_flowbudget._values.entries import amounts_of, is_amount, spend_flaw, spend_json
from pytest_flowbudget._values.text import brief


@dataclass(frozen=True)
class FlowResult:
    """`reason` is `None` for a run refused at preflight. `totals` is the journal's sum."""

    journal: list[dict[str, Any]]
    refusals: list[dict[str, Any]]
    reason: str | None
    totals: dict[str, Any]
    world: ScenarioWorld = field(repr=False)


@dataclass(frozen=True)
class _UsersRun(FlowRun):
    """The engine gets the flow as it was written, with whatever else it holds."""

    written: Mapping[str, Any] = field(default_factory=dict)

    def flow(self) -> dict[str, Any]:
        return copy.deepcopy(dict(self.written))


class FlowRunner:
    def __init__(self, implementation: Implementation, timeout_s: float | None) -> None:
        self._supervisor = Supervisor(implementation, checked_timeout(timeout_s))
        self._subject = implementation.declared["flow"]

    def __call__(
        self,
        flow: Mapping[str, Any],
        usage: Mapping[str, Any] | tuple[int, int] | None = None,
        *,
        at: datetime | str | int | None = None,
        zone: str | None = None,
        world: ScenarioWorld | None = None,
    ) -> FlowResult:
        __tracebackhide__ = True
        state = (
            world._state
            if world
            else WorldState(
                self._supervisor, self._subject, Scenario((), checked_zone(zone or "UTC"))
            )
        )
        if zone not in (None, state.world.zone):
            raise ValueError(f"this world is in {state.world.zone}, and cannot move to {zone}")
        at_ms = epoch_ms(at, state.world.zone) if isinstance(at, str | datetime) else at
        if world and at_ms is not None and at_ms < world.now_ms():
            raise ValueError(f"at={at} is in this world's past")
        run = _UsersRun(
            _steps(flow, usage or {}),
            name=flow.get("name", "flow"),
            model=flow.get("model"),
            at_ms=at_ms,
            written=flow,
        )
        implementation = self._supervisor.implementation
        if any(s.type == "wait" for s in run.steps) and not implementation.member("resume_flow"):
            pytest.skip(f"the flow waits, and {implementation.name} has no resume_flow")
        if at is not None and not implementation.supports("clock"):
            message = f"at= has no effect, since {implementation.name} reads the real clock"
            warnings.warn(f'{message}; mark the test flowbudget_needs("clock")', stacklevel=2)
        (record,) = perform_runs(state, drive, state.scenario.with_runs([run]))
        if record.crash and record.crash.halted:
            raise AssertionError(f"the engine was halted: {record.crash.message}")
        if record.crash:
            raise record.crash.error
        reason = None if record.refusals else record.ending.reason
        return FlowResult(record.journal, record.refusals, reason, _totals(record), state.world)

    def close(self) -> None:
        self._supervisor.sweep()

    def __repr__(self) -> str:
        return f"<flowbudget_run on {self._supervisor.implementation.name}>"


def _steps(flow: Mapping[str, Any], usage: Mapping[str, Any] | tuple[int, int]) -> tuple[Step, ...]:
    steps = flow.get("steps")
    if not isinstance(steps, Sequence) or not all(
        isinstance(s, Mapping) and "id" in s for s in steps
    ):
        raise ValueError('a flow needs "steps": a list of dicts, each with an "id"')
    ids = [step["id"] for step in steps]
    by_step = usage if isinstance(usage, Mapping) else dict.fromkeys(ids, usage)
    for stranger in by_step.keys() - ids:
        raise ValueError(f"usage names {stranger!r}, but the steps are {', '.join(ids)}")
    return tuple(
        Step(
            step["id"],
            step.get("type", "llm"),
            step.get("model"),
            step.get("retries", 0),
            _attempts(step["id"], by_step.get(step["id"], (0, 0))),
            tuple(step["needs"]) if step.get("needs") is not None else None,
        )
        for step in steps
    )


def _attempts(step_id: str, given: Any) -> tuple[StepAttempt, ...]:
    """In a list, each attempt but the last fails, unless it says `ok`."""
    several = isinstance(given, list | tuple) and given and not isinstance(given[0], int | float)
    listed = given if several else [given]
    return tuple(_attempt(step_id, each, n == len(listed)) for n, each in enumerate(listed, 1))


def _attempt(step_id: str, given: Any, is_last: bool) -> StepAttempt:
    fields = given
    if isinstance(given, list | tuple) and len(given) == 2:
        fields = dict(zip(AMOUNTS, given, strict=False))
    elif hasattr(given, "tokens_input"):
        fields = {name: getattr(given, name) for name in ("ok", *AMOUNTS) if hasattr(given, name)}
    if not isinstance(fields, Mapping) or not all(
        name == "ok" or name in AMOUNTS and is_amount(name, value) for name, value in fields.items()
    ):
        raise ValueError(
            f"the usage of {step_id!r} has {brief(given)}. An attempt is (in, out), or a dict with "
            f"any of ok, {', '.join(AMOUNTS)}; amounts are whole numbers, zero or more."
        )
    return attempt_from_json({**fields, "ok": bool(fields.get("ok", is_last))})


def _totals(record: RunRecord) -> dict[str, Any]:
    spends = (entry.get("spend") for entry in record.journal if entry["type"] == "step.completed")
    return spend_json(
        total_of(amounts_of(spend) for spend in spends if spend and not spend_flaw(spend))
    )
