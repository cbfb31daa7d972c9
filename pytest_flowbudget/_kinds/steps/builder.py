"""The words in which a check writes a scenario, sized for the implementation at hand."""

import functools
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from pytest_flowbudget._harness.context import CheckContext, Settings
from pytest_flowbudget._harness.supervisor import Supervisor
from pytest_flowbudget._kinds.steps.scenario import OUT_OF_REACH, FlowRun, Step, StepAttempt
from pytest_flowbudget._kinds.steps.subject import Subject
from pytest_flowbudget._values.amounts import DIMENSIONS, Amounts, RunLimit, total_of
from pytest_flowbudget._values.calendar import epoch_ms
from pytest_flowbudget._values.headers import NO_HEADER, read_header

# The kinds of limit. "day" is dollars, or else tokens, over a day.
LIMITS = (*DIMENSIONS, "day")


class ScenarioBuilder(CheckContext):
    def __init__(self, supervisor: Supervisor, settings: Settings, subject: Subject) -> None:
        super().__init__(supervisor, settings)
        self.subject, self.design = subject, subject.design
        self.models, self.step_types = subject.prices.models, subject.step_types

    def step(
        self,
        tokens_input: int = 10_000,
        tokens_output: int = 2_000,
        *,
        ms: int | None = None,
        type: str = "llm",
        model: str | None = None,
        failures: int = 0,
        ok: bool = True,
        exact: bool = False,
        needs: Sequence[str] | None = None,
        cached: tuple[int, int] = (0, 0),
    ) -> Step:
        """A step that fails `failures` times before its last attempt, each attempt using the same.

        Unless `exact`, tokens are rounded up to what costs whole units of money. `cached` are reads
        and writes, on top of `tokens_input`. A run's steps are named s1, s2 and so on.
        """
        token_step = 1 if exact else self.subject.token_step
        tokens = [-(-count // token_step) * token_step for count in (tokens_input, tokens_output)]
        if ms is None:
            ms = 1_250 if self.supports("clock") else 0
        last = StepAttempt(ok, tokens[0] + sum(cached), tokens[1], ms, *cached)
        attempts = (*[replace(last, ok=False)] * failures, last)
        return Step("", type, model, failures, attempts, None if needs is None else tuple(needs))

    def total(self, steps: Iterable[Step]) -> Amounts:
        costs = (
            attempt.cost(step.model or self.models[0], self.implementation.prices).least
            for step in steps
            for attempt in step.plan()
        )
        return total_of(costs)

    def dimension(self, kind: str = "any") -> str:
        """The dimension in which to try a kind of limit."""
        if kind in DIMENSIONS:
            self.require(kind, *(["clock"] if kind == "wallclock" else []))
            return kind
        timed = ["wallclock"] if kind == "any" and self.supports("clock") else []
        return self.dimension(next(filter(self.supports, ["dollars", "tokens", *timed]), "dollars"))

    def limit(self, kind: str, steps: Sequence[Step], plus: int = 0) -> RunLimit:
        """A limit equal to what these steps spend, and `plus` units."""
        dimension = self.dimension(kind)
        margin = plus * self.design.unit(dimension) + self.design.headroom(dimension)
        amount = self.total(steps).of(dimension) + margin
        return RunLimit(window="day" if kind == "day" else "run").with_amounts({dimension: amount})

    def limit_between(self, kind: str, steps: Sequence[Step]) -> RunLimit:
        """A limit that the last of these steps crosses, far from either side's boundary."""
        dimension = self.dimension(kind)
        units = self.total(steps[-1:]).of(dimension) // self.design.unit(dimension)
        return self.limit(kind, steps, -(units // 2))

    def zero(self, kind: str) -> RunLimit:
        return self.ample(kind).with_amounts({self.dimension(kind): 0})

    def ample(self, kind: str = "any") -> RunLimit:
        """A limit that no scenario reaches."""
        dimension = kind if kind in DIMENSIONS else self.dimension(kind)
        amounts = {dimension: OUT_OF_REACH.amounts[dimension]}
        return RunLimit(window="day" if kind == "day" else "run").with_amounts(amounts)

    def ample_in_all(self) -> RunLimit:
        dimensions = [self.dimension(), *filter(self.supports, ("dollars", "tokens"))]
        return functools.reduce(RunLimit.__or__, map(self.ample, dimensions))

    def recording(self, dimension: str) -> Any:
        """A budget under which this dimension is recorded."""
        if dimension == "dollars":
            self.require("pricing")
        return NO_HEADER

    def run_to_the_brink(self, header: Any) -> FlowRun:
        """A step that spends all it can within the header's limit, then tiny steps past it."""
        limit = read_header(header).limit or RunLimit()
        prices = self.implementation.prices
        each = {
            "dollars": prices.rates_per_token_step[self.models[0]][0],
            "tokens": prices.token_step,
        }
        fitting = min((limit.amounts[d] // each[d] for d in each if d in limit.amounts), default=1)
        most = self.step(fitting * prices.token_step, 0, ms=limit.wallclock_ms or 0)
        tiny = self.step(1, 0, ms=0 if limit.wallclock_ms is None else 1)
        return self.run(header, [most, tiny, tiny, tiny])

    def run(
        self,
        budget: Any,
        steps: Sequence[Step],
        *,
        at: str | None = None,
        shorthand: bool = True,
        **options: Any,
    ) -> FlowRun:
        """`budget` is a `Limit`, a header as written, or `NO_HEADER`. `at` is "TIME ZONE"."""
        at_ms = epoch_ms(*at.split()) if at else None
        run = FlowRun((), at_ms=at_ms, **{"model": self.models[0], **options}).with_steps(steps)
        return (
            run.with_limit(budget, shorthand=shorthand)
            if isinstance(budget, RunLimit)
            else run.with_header(budget)
        )
