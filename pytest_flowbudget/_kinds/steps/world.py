"""Everything outside the implementation: the provider, the clock, the disk."""

from __future__ import annotations

import contextlib
import os
import shutil
import time
from dataclasses import replace
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING

from pytest_flowbudget._harness.sandbox import Sandbox
from pytest_flowbudget._kinds.steps.observation import Observation, Performed
from pytest_flowbudget._kinds.steps.scenario import Attempt, Run, Scenario, Step
from pytest_flowbudget._values.calendar import FIRST_RUN, epoch_ms
from pytest_flowbudget._values.errors import AdapterError
from pytest_flowbudget._values.prices import Prices
from pytest_flowbudget._values.text import brief

if TYPE_CHECKING:
    from pytest_flowbudget._kinds.steps.step_server import StepServer

_BETWEEN_RUNS_MS = 1000
_LONGEST_REAL_STEP_MS = 5
_SPARE_ATTEMPTS = 50


class WorldState:
    """The kit's side of the world: it lasts for a scenario, through every restart."""

    def __init__(self, sandbox: Sandbox, scenario: Scenario) -> None:
        self.sandbox = sandbox
        self.scenario = scenario
        self.observation = Observation(Run(()))
        self.mistake: AdapterError | None = None
        self._is_virtual = sandbox.implementation.supports("clock")
        self._clock_ms: int | None = None
        self._steps: dict[str, Step] = {}
        self._attempts_made: dict[str, int] = {}
        self._server: StepServer | None = None
        self._at_kill: tuple[Path, int, int] | None = None
        self.world = World(self, self._empty_folder())

    def begin(self, observation: Observation) -> None:
        run = observation.run
        if self._clock_ms is None:
            first_ms = epoch_ms(FIRST_RUN, self.scenario.zone)
            self._clock_ms = first_ms if run.at_ms is None else run.at_ms
        elif run.at_ms is None:
            self._clock_ms += _BETWEEN_RUNS_MS
        else:
            self._clock_ms = max(self._clock_ms, run.at_ms)
        self.observation, observation.start_ms = observation, self.now_ms()
        self._steps, self._attempts_made = {step.id: step for step in run.steps}, {}

    def end(self) -> None:
        """After a kill, forget what the doomed engine went on to do."""
        self.observation.real_duration_ms = self.now_ms() - self.observation.start_ms
        if self._at_kill:
            _, self._clock_ms, attempts = self._at_kill
            del self.observation.performed[attempts:], self.observation.spent[attempts:]
            self.observation.killed = True

    @property
    def was_killed(self) -> bool:
        return self._at_kill is not None

    def restart(self) -> None:
        """A new world, whose state is a copy at another path."""
        state_dir = self._at_kill[0] if self._at_kill else self._copy_of_state()
        self.world, self._at_kill = World(self, state_dir), None

    def close(self) -> None:
        if self._server:
            self._server.close()
            self._server = None

    def now_ms(self) -> int:
        if self._is_virtual and self._clock_ms is not None:
            return self._clock_ms
        return time.time_ns() // 1_000_000

    def perform(self, step_id: str) -> Performed:
        step, observation = self.step(step_id), self.observation
        self.sandbox.progress()
        number = self._attempts_made[step_id] = self._attempts_made.get(step_id, 0) + 1
        if number > step.retries + _SPARE_ATTEMPTS:
            self.sandbox.halt(f"kept performing {step_id} without end", costly=False)
        if observation.run.kill_at == len(observation.performed) + 1:
            self._at_kill = (self._copy_of_state(), self.now_ms(), len(observation.performed))
        start_ms = self.now_ms()
        attempt = self._take_time(step.attempt(number))
        model = self.scenario.model_of(observation.run, step)
        observation.performed.append(
            Performed(step, number, attempt, model, start_ms, self.now_ms())
        )
        return observation.performed[-1]

    def command(self, step_id: str) -> list[str]:
        from pytest_flowbudget._kinds.steps.step_server import StepServer

        self._server = self._server or StepServer(self.perform)
        return self._server.command(self.step(step_id).id)

    def step(self, step_id: str) -> Step:
        if not isinstance(step_id, str) or step_id not in self._steps:
            self.mistake = self.sandbox.implementation.mistake(
                f"world.perform and world.command take a step's id ({', '.join(self._steps)}), "
                f"not {brief(step_id)}"
            )
            raise self.mistake
        return self._steps[step_id]

    def _take_time(self, attempt: Attempt) -> Attempt:
        if self._is_virtual:
            self._clock_ms = self.now_ms() + attempt.wallclock_ms
        elif attempt.wallclock_ms:
            attempt = replace(
                attempt, wallclock_ms=min(attempt.wallclock_ms, _LONGEST_REAL_STEP_MS)
            )
            time.sleep((attempt.wallclock_ms + 1) / 1000)  # One more, for clocks that round down.
        return attempt

    def _empty_folder(self) -> Path:
        folder = self.sandbox.new_path()
        folder.mkdir()
        return folder

    def _copy_of_state(self) -> Path:
        copy = self.sandbox.new_path()
        shutil.copytree(self.world.state_dir, copy, symlinks=True, copy_function=_copy_if_file)
        return copy


class World:
    """The implementation's side: see `pytest_flowbudget.protocols.World`."""

    _wire_members = (
        *("perform", "command", "probe", "now_ms"),
        *("zone", "state_dir", "flow_name", "default_model", "prices"),
    )

    def __init__(self, stage: WorldState, state_dir: Path) -> None:
        self._stage = stage
        self.state_dir = state_dir
        self.zone = stage.scenario.zone
        self.default_model = stage.scenario.default_model
        self.prices: Prices = MappingProxyType(dict(stage.sandbox.implementation.prices.prices))

    @property
    def flow_name(self) -> str:
        return self._stage.observation.run.name

    def perform(self, step_id: str) -> Attempt:
        return self._stage.perform(step_id).attempt

    def command(self, step_id: str) -> list[str]:
        return self._stage.command(step_id)

    def probe(self, model: str) -> None:
        self._stage.observation.probes.append(model)

    def now_ms(self) -> int:
        return self._stage.now_ms()


def _copy_if_file(source: str, target: str) -> None:
    """A daemon's sockets do not outlive it, and its temporary files come and go."""
    if os.path.isfile(source):
        with contextlib.suppress(FileNotFoundError):
            shutil.copy2(source, target)
