"""A scenario is data: flows, what each attempt uses, the clock, restarts."""

from __future__ import annotations

import copy
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from pytest_flowbudget._values.amounts import Amounts, Limit, Span
from pytest_flowbudget._values.headers import HEADER_KEYS, NO_HEADER, read_header, spell
from pytest_flowbudget._values.prices import PriceTable


@dataclass(frozen=True)
class Attempt:
    ok: bool = True
    tokens_input: int = 0
    tokens_output: int = 0
    wallclock_ms: int = 0

    def cost(self, model: str | None, prices: PriceTable) -> Span:
        tokens = (self.tokens_input, self.tokens_output)
        floor, ceiling = (
            prices.cost_microdollars(model, *tokens) if model and model in prices else (0, 0)
        )
        return Span(
            Amounts(*tokens, floor, self.wallclock_ms), Amounts(*tokens, ceiling, self.wallclock_ms)
        )


@dataclass(frozen=True)
class Step:
    id: str = ""
    type: str = "llm"
    model: str | None = None
    retries: int = 0
    attempts: tuple[Attempt, ...] = (Attempt(),)

    def attempt(self, number: int) -> Attempt:
        """Counting from 1. The last one repeats. A deterministic step uses no tokens."""
        attempt = self.attempts[min(number, len(self.attempts)) - 1]
        if self.type == "deterministic":
            return Attempt(attempt.ok, wallclock_ms=attempt.wallclock_ms)
        return attempt

    def plan(self) -> list[Attempt]:
        """The attempts that it takes if nothing stops it."""
        attempts = [self.attempt(1)]
        while not attempts[-1].ok and len(attempts) <= self.retries:
            attempts.append(self.attempt(len(attempts) + 1))
        return attempts


@dataclass(frozen=True)
class Run:
    """`header` is what a flow is given; `limit` is what it means, and what a guard is given."""

    steps: tuple[Step, ...]
    header: Any = NO_HEADER
    limit: Limit | None = None
    name: str = "flow"
    model: str | None = None
    at_ms: int | None = None
    restart: bool = False
    kill_at: int | None = None

    @property
    def flaw(self) -> str | None:
        return read_header(self.header).flaw

    @property
    def header_requirement(self) -> str:
        return "header.shorthand" if isinstance(self.header, str) else "header.object"

    def with_header(self, header: Any) -> Run:
        return replace(self, header=header, limit=read_header(header).limit)

    def with_limit(self, limit: Limit, *, shorthand: bool | None = None) -> Run:
        """Under another limit, spelt in the same form unless one is asked for."""
        shorthand = not isinstance(self.header, dict) if shorthand is None else shorthand
        return replace(self, header=spell(limit, shorthand=shorthand), limit=limit)

    def with_steps(self, steps: Iterable[Step]) -> Run:
        """With these steps, named s1, s2 and so on."""
        return replace(self, steps=tuple(replace(s, id=f"s{n}") for n, s in enumerate(steps, 1)))

    def plan(self) -> list[tuple[Step, Attempt]]:
        """Every attempt that it makes if no limit stops it."""
        plan: list[tuple[Step, Attempt]] = []
        for step in self.steps:
            plan += [(step, attempt) for attempt in step.plan()]
            if not plan[-1][1].ok:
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
            for step in self.steps
        ]
        return flow


@dataclass(frozen=True)
class Scenario:
    runs: tuple[Run, ...]
    zone: str = "UTC"
    default_model: str | None = None

    def with_runs(self, runs: Iterable[Run]) -> Scenario:
        return replace(self, runs=tuple(runs))

    def model_of(self, run: Run, step: Step) -> str | None:
        if step.type == "deterministic":
            return None
        return next((m for m in (step.model, run.model, self.default_model) if m is not None), None)

    def unpriced_models(self, run: Run, prices: PriceTable) -> list[str]:
        """Those that a step uses."""
        models = dict.fromkeys(self.model_of(run, step) for step in run.steps)
        return [model for model in models if model is not None and model not in prices]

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
            }
            needed.update(feature for feature, used in uses.items() if used)
        return needed
