"""The loop that runs a flow's steps under a guard. It decides nothing: it asks and obeys."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

from pytest_flowbudget._harness.calls import Caller
from pytest_flowbudget._harness.implementation import Implementation
from pytest_flowbudget._kinds.steps.observation import Observation, Performed
from pytest_flowbudget._kinds.steps.scenario import Scenario
from pytest_flowbudget._kinds.steps.world import World
from pytest_flowbudget._values.entries import is_number
from pytest_flowbudget._values.errors import Crash, Unsupported
from pytest_flowbudget._values.text import brief

_ASKED_AGAIN = 3


@dataclass(frozen=True)
class Usage:
    model: str
    tokens_input: int
    tokens_output: int
    wallclock_ms: int
    dollars: Decimal | None


def as_a_guard_sees_it(scenario: Scenario) -> Scenario:
    runs = [
        replace(run, steps=tuple(step for step in run.steps if scenario.model_of(run, step)))
        for run in scenario.runs
    ]
    if not all(run.limit and run.steps and not run.flaw for run in runs):
        raise Unsupported("a guard needs a valid limit and a model step in every run")
    return scenario.with_runs(runs)


def drive_guard(
    implementation: Implementation, call: Caller, world: World, observation: Observation
) -> None:
    observation.reason = "budget_exceeded"
    try:
        made = call(implementation.member("create_guard"), observation.run.limit, world)
        with call.entered(made) as inside:
            guard = inside if hasattr(inside, "charge") else made
            _GuardedRun(implementation, call, guard, observation).perform_steps(world)
    except Crash as crash:
        if not _is_refusal(implementation, crash):
            raise
        _note_refusal(observation, "create_guard", crash)


def _note_refusal(observation: Observation, method: str, crash: Crash | None = None) -> None:
    how = f"{crash.summary}: {brief(str(crash.error))}" if crash else "returned False"
    observation.how_it_refused = observation.how_it_refused or f"{method} {how}"


def _is_refusal(implementation: Implementation, crash: Crash) -> bool:
    return not crash.halted and isinstance(crash.error, implementation.refusal_errors)


class _GuardedRun:
    def __init__(
        self, implementation: Implementation, call: Caller, guard: Any, observation: Observation
    ) -> None:
        for method in ("charge", "spent"):
            if not callable(getattr(guard, method, None)):
                raise implementation.mistake(
                    f"create_guard returned a {type(guard).__name__} with no {method}() method. "
                    "A guard has charge(usage) and spent(), and may have allows(model)."
                )
        self._implementation = implementation
        self._call = call
        self._guard = guard
        self._observation = observation
        observation.can_be_asked = getattr(guard, "allows", None) is not None

    def perform_steps(self, world: World) -> None:
        run = self._observation.run
        for step, attempt in run.plan():
            model = step.model or run.model or world.default_model
            if self._observation.can_be_asked and not self._agrees("allows", model):
                return self._ask_again(model)
            world.perform(step.id)
            goes_on = self._agrees("charge", self._usage(self._observation.performed[-1]))
            self._read_spent()
            if not goes_on:
                return self._ask_again(model)
            natural_end = "success" if attempt.ok else "step_failed"
        self._observation.reason = natural_end
        return None

    def _ask_again(self, model: str | None) -> None:
        if self._observation.can_be_asked:
            answers = [self._agrees("allows", model) for _ in range(_ASKED_AGAIN)]
            self._observation.relented = any(answers)

    def _agrees(self, method: str, argument: object) -> bool:
        try:
            if self._call(getattr(self._guard, method), argument) is not False:
                return True
            _note_refusal(self._observation, method)
        except Crash as crash:
            if not _is_refusal(self._implementation, crash):
                raise
            _note_refusal(self._observation, method, crash)
        return False

    def _usage(self, done: Performed) -> Usage:
        attempt, dollars = done.attempt, None
        if not self._implementation.supports("pricing"):
            cost = attempt.cost(done.model, self._implementation.prices)
            dollars = Decimal(cost.most.microdollars) / 1_000_000
        return Usage(
            str(done.model),
            attempt.tokens_input,
            attempt.tokens_output,
            attempt.wallclock_ms,
            dollars,
        )

    def _read_spent(self) -> None:
        try:
            totals = self._totals(self._call(self._guard.spent))
        except Crash as crash:
            if not (self._observation.how_it_refused and _is_refusal(self._implementation, crash)):
                raise
            totals = {}
        self._observation.spent.append(totals)

    def _totals(self, spent: object) -> dict[str, float]:
        if spent is None:
            spent = {name: None for name in ("dollars", "tokens")}
        totals = {}
        if isinstance(spent, Mapping):
            totals = {name: spent[name] or 0 for name in ("dollars", "tokens") if name in spent}
        if not totals or not all(map(is_number, totals.values())):
            came = brief(spent) if isinstance(spent, dict) else type(spent).__name__
            raise self._implementation.mistake(
                f"the guard's spent() returned {came}. "
                'Return {"dollars": number, "tokens": number}, with one key or both.'
            )
        scale = {"dollars": 1_000_000, "tokens": 1}
        return {name: float(total) * scale[name] for name, total in totals.items()}
