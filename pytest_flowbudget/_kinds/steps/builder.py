"""The words in which a check writes a scenario, sized for the implementation at hand."""

import functools
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from pytest_flowbudget._harness.context import CheckContext
from pytest_flowbudget._kinds.steps.controls import OUT_OF_REACH
from pytest_flowbudget._kinds.steps.scenario import Attempt, Run, Step
from pytest_flowbudget._values.amounts import DIMENSIONS, Amounts, Limit, total_of
from pytest_flowbudget._values.calendar import epoch_ms
from pytest_flowbudget._values.errors import Unsupported
from pytest_flowbudget._values.headers import NO_HEADER, read_header

# The kinds of limit. "day" is dollars, or else tokens, over a day.
LIMITS = (*DIMENSIONS, "day")
STEP_TYPES = ("llm", "agent", "deterministic")


class ScenarioBuilder(CheckContext):
    @property
    def models(self) -> tuple[str, ...]:
        return self.implementation.prices.models

    @property
    def is_guard(self) -> bool:
        return self.implementation.is_guard

    @property
    def step_types(self) -> tuple[str, ...]:
        return STEP_TYPES[:2] if self.is_guard else STEP_TYPES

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
    ) -> Step:
        """A step that fails `failures` times before its last attempt, each attempt using the same.

        Unless `exact`, tokens are rounded up to what costs whole microdollars.
        """
        grain = 1 if exact else self.implementation.prices.grain
        tokens = [-(-count // grain) * grain for count in (tokens_input, tokens_output)]
        if ms is None:
            ms = 1_250 if self.supports("clock") else 0
        last = Attempt(ok, tokens[0], tokens[1], ms)
        return Step("", type, model, failures, (*[replace(last, ok=False)] * failures, last))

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

    def limit(self, kind: str, steps: Sequence[Step], plus: int = 0) -> Limit:
        """A limit equal to what these steps spend, and `plus` units."""
        dimension = self.dimension(kind)
        amount = self.total(steps).of(dimension) + plus + self.implementation.stops_at_limit
        return Limit(window="day" if kind == "day" else "run").with_amounts({dimension: amount})

    def limit_between(self, kind: str, steps: Sequence[Step]) -> Limit:
        """A limit that the last of these steps crosses, far from either side's boundary."""
        return self.limit(kind, steps, -(self.total(steps[-1:]).of(self.dimension(kind)) // 2))

    def zero(self, kind: str) -> Limit:
        if self.implementation.stops_at_limit:
            raise Unsupported("stops_at_limit: it refuses at equality, by design")
        return self.limit(kind, [])

    def ample(self, kind: str = "any") -> Limit:
        """A limit that no scenario reaches."""
        dimension = kind if kind in DIMENSIONS else self.dimension(kind)
        amounts = {dimension: OUT_OF_REACH.amounts[dimension]}
        return Limit(window="day" if kind == "day" else "run").with_amounts(amounts)

    def ample_in_all(self) -> Limit:
        dimensions = [self.dimension(), *filter(self.supports, ("dollars", "tokens"))]
        return functools.reduce(Limit.__or__, map(self.ample, dimensions))

    def recording(self, dimension: str) -> Any:
        """A budget under which this dimension is recorded. A guard owes only what it limits."""
        self.require(*(["pricing"] if dimension == "dollars" and not self.is_guard else []))
        return self.ample(dimension) if self.is_guard else NO_HEADER

    def run_to_the_brink(self, header: Any) -> Run:
        """A step that spends all it can within the header's limit, then tiny steps past it."""
        limit = read_header(header).limit or Limit()
        prices = self.implementation.prices
        per_grain = {"dollars": prices.rates_per_grain[self.models[0]][0], "tokens": prices.grain}
        grains = [limit.amounts[d] // per_grain[d] for d in per_grain if d in limit.amounts]
        most = self.step(min(grains, default=1) * prices.grain, 0, ms=limit.wallclock_ms or 0)
        tiny = self.step(1, 0, ms=int(limit.wallclock_ms is not None))
        return self.run(header, [most, tiny, tiny, tiny])

    def run(
        self,
        budget: Any,
        steps: Sequence[Step],
        *,
        at: str | None = None,
        shorthand: bool = True,
        **options: Any,
    ) -> Run:
        """`budget` is a `Limit`, a header as written, or `NO_HEADER`. `at` is "TIME ZONE"."""
        at_ms = epoch_ms(*at.split()) if at else None
        run = Run((), at_ms=at_ms, **{"model": self.models[0], **options}).with_steps(steps)
        return (
            run.with_limit(budget, shorthand=shorthand)
            if isinstance(budget, Limit)
            else run.with_header(budget)
        )
