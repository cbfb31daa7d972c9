"""A scenario is data: flows, what each attempt uses, the clock, restarts."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from pytest_flowbudget._rules.turns import PlannedStep
from pytest_flowbudget._values.amounts import Amounts, CostRange, RunLimit
from pytest_flowbudget._values.headers import (
    HEADER_KEYS,
    NO_HEADER,
    header_requirement,
    read_header,
    spell,
)
from pytest_flowbudget._values.prices import PriceTable

STEP_TYPES = ("llm", "agent", "deterministic")
USUAL_IDLE_MS = 3_600_000
OUT_OF_REACH = RunLimit(10**15, 10**15, 10**12)


@dataclass(frozen=True)
class StepAttempt:
    ok: bool = True
    tokens_input: int = 0
    tokens_output: int = 0
    wallclock_ms: int = 0
    # Both are parts of `tokens_input`.
    tokens_cache_read: int = 0
    tokens_cache_write: int = 0

    @property
    def is_cached(self) -> bool:
        return bool(self.tokens_cache_read or self.tokens_cache_write)

    def cost(self, model: str | None, prices: PriceTable) -> CostRange:
        tokens = (self.tokens_input, self.tokens_output)
        floor = ceiling = 0
        if model and model in prices:
            cached = (self.tokens_cache_read, self.tokens_cache_write)
            floor, ceiling = prices.cost_microdollars(model, *tokens, *cached)
        return CostRange(
            Amounts(*tokens, floor, self.wallclock_ms), Amounts(*tokens, ceiling, self.wallclock_ms)
        )


@dataclass(frozen=True)
class Step:
    id: str = ""
    type: str = "llm"
    model: str | None = None
    retries: int = 0
    attempts: tuple[StepAttempt, ...] = (StepAttempt(),)
    # With `None`, it needs the step before.
    needs: tuple[str, ...] | None = None

    @property
    def uses_a_model(self) -> bool:
        return self.type not in ("deterministic", "wait")

    def attempt(self, number: int) -> StepAttempt:
        """Counting from 1. The last one repeats. A deterministic step uses no tokens."""
        attempt = self.attempts[min(number, len(self.attempts)) - 1]
        if not self.uses_a_model:
            return StepAttempt(attempt.ok, wallclock_ms=attempt.wallclock_ms)
        return attempt

    def plan(self) -> list[StepAttempt]:
        """The attempts that it takes if nothing stops it."""
        if self.type == "wait":
            return []
        attempts = [self.attempt(1)]
        while not attempts[-1].ok and len(attempts) <= self.retries:
            attempts.append(self.attempt(len(attempts) + 1))
        return attempts


@dataclass(frozen=True)
class FlowRun:
    """`header` is what a flow is given; `limit` is what it means, and what a guard is given."""

    steps: tuple[Step, ...]
    header: Any = NO_HEADER
    limit: RunLimit | None = None
    name: str = "flow"
    model: str | None = None
    at_ms: int | None = None
    restart: bool = False
    # Kills come inside the attempt that would have been the run's nth to end.
    kill_at: int | None = None
    resume_at: tuple[int, ...] = ()
    # How long it lies dead or parked before each resumption.
    idle_ms: int = USUAL_IDLE_MS
    # Of steps in flight together, which ends first. Those left out follow, in the flow's order.
    release: tuple[str, ...] = ()

    @property
    def is_parallel(self) -> bool:
        return any(step.needs is not None for step in self.steps)

    @property
    def is_resumed(self) -> bool:
        return bool(self.resume_at) or any(step.type == "wait" for step in self.steps)

    @property
    def flaw(self) -> str | None:
        return read_header(self.header).flaw

    @property
    def header_requirement(self) -> str:
        return header_requirement(self.header)

    def with_header(self, header: Any) -> FlowRun:
        return replace(self, header=header, limit=read_header(header).limit)

    def with_limit(self, limit: RunLimit, *, shorthand: bool | None = None) -> FlowRun:
        """Under another limit, spelt in the same form unless one is asked for."""
        shorthand = not isinstance(self.header, dict) if shorthand is None else shorthand
        return replace(self, header=spell(limit, shorthand=shorthand), limit=limit)

    def with_steps(self, steps: Iterable[Step]) -> FlowRun:
        """With these steps, named s1, s2 and so on. A need of a step that is gone is dropped."""
        given = list(steps)
        ids = [f"s{number}" for number in range(1, len(given) + 1)]
        new_id = {step.id or id: id for step, id in zip(given, ids, strict=True)}

        def renamed(old_ids: tuple[str, ...]) -> tuple[str, ...]:
            return tuple(new_id[old] for old in old_ids if old in new_id)

        named = (
            replace(step, id=id, needs=step.needs and renamed(step.needs))
            for step, id in zip(given, ids, strict=True)
        )
        return replace(self, steps=tuple(named), release=renamed(self.release))

    def planned_steps(self) -> dict[str, PlannedStep]:
        planned: dict[str, PlannedStep] = {}
        before: tuple[str, ...] = ()
        for step in self.steps:
            needs, before = before if step.needs is None else step.needs, (step.id,)
            planned[step.id] = PlannedStep(needs, step.retries, step.type == "wait")
        return planned

    def working_needs(self) -> dict[str, tuple[str, ...]]:
        """By step, those that it needs, looking through each wait to the steps before it."""
        planned = self.planned_steps()

        def through(needs: tuple[str, ...], depth: int = len(planned)) -> Iterator[str]:
            for needed in filter(planned.__contains__, needs if depth else ()):
                step = planned[needed]
                yield from through(step.needs, depth - 1) if step.is_wait else [needed]

        return {id: tuple(through(step.needs)) for id, step in planned.items()}

    def plan(self) -> list[tuple[Step, StepAttempt]]:
        """Every attempt that it makes, one step at a time, if no limit stops it."""
        plan: list[tuple[Step, StepAttempt]] = []
        for step in self.steps:
            plan += [(step, attempt) for attempt in step.plan()]
            if plan and not plan[-1][1].ok:
                break
        return plan

    def flow(self) -> dict[str, Any]:
        flow: dict[str, Any] = {"name": self.name}
        if self.header is not NO_HEADER:
            flow["budget"] = copy.deepcopy(self.header)
        if self.model is not None:
            flow["model"] = self.model
        flow["steps"] = [
            {"id": step.id, "type": step.type}
            | ({} if step.model is None else {"model": step.model})
            | ({"retries": step.retries} if step.retries else {})
            | ({} if step.needs is None else {"needs": list(step.needs)})
            for step in self.steps
        ]
        return flow


@dataclass(frozen=True)
class Scenario:
    runs: tuple[FlowRun, ...]
    zone: str = "UTC"
    default_model: str | None = None

    def with_runs(self, runs: Iterable[FlowRun]) -> Scenario:
        return replace(self, runs=tuple(runs))

    def model_of(self, run: FlowRun, step: Step) -> str | None:
        if not step.uses_a_model:
            return None
        return next((m for m in (step.model, run.model, self.default_model) if m is not None), None)

    def models_used(self, run: FlowRun) -> list[str]:
        models = dict.fromkeys(self.model_of(run, step) for step in run.steps)
        return [model for model in models if model is not None]

    def models_named(self, run: FlowRun) -> set[str]:
        named = (run.model, self.default_model, *(step.model for step in run.steps))
        return {model for model in named if model is not None}

    def lacks_a_model(self, run: FlowRun) -> bool:
        return any(step.uses_a_model and self.model_of(run, step) is None for step in run.steps)

    def unpriced_models(self, run: FlowRun, prices: PriceTable) -> list[str]:
        return [model for model in self.models_used(run) if model not in prices]

    def features(self, prices: PriceTable) -> set[str]:
        """What an implementation must support for this scenario to be fair to it."""
        needed = {"clock"} if self.zone != "UTC" else set()
        for run in self.runs:
            if run.limit:
                needed.update(run.limit.amounts)
            elif isinstance(run.header, dict):
                needed.update(HEADER_KEYS.intersection(run.header))
            uses = {
                "dollars": isinstance(run.header, str),
                "day": run.limit and run.limit.window == "day",
                "clock": run.at_ms is not None,
                "restart": run.restart or run.kill_at,
                "retries": any(step.retries for step in run.steps),
                "pricing": self.unpriced_models(run, prices),
                "parallel": run.is_parallel,
                "pause": any(step.type == "wait" for step in run.steps),
            }
            needed.update(feature for feature, used in uses.items() if used)
        return needed
