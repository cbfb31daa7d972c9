"""Everything outside the implementation: the provider, the clock, the disk."""

from __future__ import annotations

import functools
from dataclasses import replace
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING

from pytest_flowbudget._harness.supervisor import Supervisor
from pytest_flowbudget._kinds.steps.clock import Clock
from pytest_flowbudget._kinds.steps.live_run import LiveRun
from pytest_flowbudget._kinds.steps.record import Performed, RunRecord
from pytest_flowbudget._kinds.steps.scenario import FlowRun, Scenario, Step, StepAttempt
from pytest_flowbudget._kinds.steps.state_copy import copy_state
from pytest_flowbudget._kinds.steps.subject import Subject
from pytest_flowbudget._rules.events import ModelProbed, RunBegan
from pytest_flowbudget._values.calendar import FIRST_RUN, epoch_ms
from pytest_flowbudget._values.errors import AdapterError
from pytest_flowbudget._values.prices import Prices
from pytest_flowbudget._values.text import brief

if TYPE_CHECKING:
    from pytest_flowbudget._kinds.steps.step_server import StepServer

_BETWEEN_RUNS_MS = 1000
_SPARE_ATTEMPTS = 50


class WorldState:
    """The kit's side of the world: it lasts for a scenario, through every restart."""

    def __init__(self, supervisor: Supervisor, subject: Subject, scenario: Scenario) -> None:
        self.supervisor, self.subject, self.scenario = supervisor, subject, scenario
        self.mistake: AdapterError | None = None
        self._has_begun = False
        self.clock = Clock(0, is_virtual=subject.implementation.supports("clock"))
        self._steps: dict[str, Step] = {}
        self._server: StepServer | None = None
        self._state_at_kill: Path | None = None
        self.live = self._live_run(RunRecord(FlowRun(())))
        folder = supervisor.new_path()
        folder.mkdir()
        self.world = ScenarioWorld(self, folder)

    def begin(self, record: RunRecord) -> None:
        run, now_ms = record.run, self.clock.now_ms()
        if not self._has_begun:
            at_ms = epoch_ms(FIRST_RUN, self.scenario.zone) if run.at_ms is None else run.at_ms
        else:
            at_ms = now_ms + _BETWEEN_RUNS_MS if run.at_ms is None else max(now_ms, run.at_ms)
        self.clock.move_on(at_ms - now_ms)
        record.start_ms, self._has_begun = self.clock.now_ms(), True
        header = repr((run.header, run.limit))
        record.seen.append(RunBegan(run.name, run.limit, header, record.start_ms))
        self.live, self._steps = self._live_run(record), {step.id: step for step in run.steps}

    @property
    def was_killed(self) -> bool:
        return self._state_at_kill is not None

    def restart(self) -> None:
        """A new world, whose state is a copy at another path."""
        state_dir = self._state_at_kill or self._copy_of_state()
        self.world, self._state_at_kill = ScenarioWorld(self, state_dir), None

    def close(self) -> None:
        self.live.end()
        if self._server:
            self._server.close()
            self._server = None

    def perform(self, step_id: str, world: ScenarioWorld | None = None) -> Performed:
        step, live = self.step(step_id), self.live
        if live.attempts_of(step) >= step.retries + _SPARE_ATTEMPTS:
            self.supervisor.halt(f"kept performing {step_id} without end", hung_or_exited=False)
        self.supervisor.progress()
        # A thread of an engine that was killed may outlive it.
        is_left_over = world not in (None, self.world) and live.record.run.is_parallel
        done = live.unrecorded(step) if is_left_over else live.perform(step)
        self.supervisor.progress()
        return done

    def command(self, step_id: str) -> list[str]:
        """It may be run any number of times, and after a restart too."""
        from pytest_flowbudget._kinds.steps.step_server import StepServer

        with self.live.lock:
            self._server = self._server or StepServer()
        self.live.record.used_commands = True
        return self._server.command(functools.partial(self.perform, self.step(step_id).id))

    def step(self, step_id: str) -> Step:
        if not isinstance(step_id, str) or step_id not in self._steps:
            self.mistake = self.subject.implementation.mistake(
                f"world.perform and world.command take a step's id ({', '.join(self._steps)}), "
                f"not {brief(step_id)}"
            )
            raise self.mistake
        return self._steps[step_id]

    def _live_run(self, record: RunRecord) -> LiveRun:
        def keep_the_state() -> None:
            self._state_at_kill = self._copy_of_state()

        return LiveRun(
            self.subject,
            self.scenario,
            record,
            self.clock,
            keep_the_state,
            self.supervisor.holding_up,
        )

    def _copy_of_state(self) -> Path:
        return copy_state(self.world.state_dir, self.supervisor.new_path())


class ScenarioWorld:
    """The implementation's side: see `pytest_flowbudget.protocols.World`."""

    _wire_members = (
        *("perform", "command", "probe", "now_ms"),
        *("zone", "state_dir", "flow_name", "default_model", "prices", "cache_prices"),
    )

    def __init__(self, state: WorldState, state_dir: Path) -> None:
        self._state = state
        self.state_dir = state_dir
        self.zone = state.scenario.zone
        self.default_model = state.scenario.default_model
        table = state.subject.implementation.prices
        self.prices: Prices = MappingProxyType(table.prices)
        self.cache_prices: Prices = MappingProxyType(table.cache_prices)

    @property
    def _wire_blocking(self) -> tuple[object, ...]:
        """The functions that a child may be calling several times at once."""
        return (self.perform,) if self._state.live.record.run.is_parallel else ()

    @property
    def flow_name(self) -> str:
        return self._state.live.record.run.name

    def perform(self, step_id: str) -> StepAttempt:
        attempt = self._state.perform(step_id, self).attempt
        if self._state.subject.implementation.supports("cache"):
            return attempt
        return replace(attempt, tokens_cache_read=0, tokens_cache_write=0)

    def command(self, step_id: str) -> list[str]:
        return self._state.command(step_id)

    def probe(self, model: str) -> None:
        self._state.live.record.seen.append(ModelProbed(model))

    def now_ms(self) -> int:
        return self._state.clock.now_ms()
