"""What a flow or guard check is handed: the words to write a scenario in, and `play`."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from pytest_flowbudget._flows.amounts import DIMENSIONS, Amounts, Limit
from pytest_flowbudget._flows.blame import blame
from pytest_flowbudget._flows.calendar import epoch_ms
from pytest_flowbudget._flows.controls import OUT_OF_REACH
from pytest_flowbudget._flows.headers import NO_HEADER, read_header
from pytest_flowbudget._flows.judge import Trial
from pytest_flowbudget._flows.lab import Lab
from pytest_flowbudget._flows.scenario import Attempt, Run, Scenario, Step
from pytest_flowbudget._flows.scenario_json import to_json
from pytest_flowbudget._flows.smallest import smallest_case
from pytest_flowbudget._flows.story import chart, story
from pytest_flowbudget._kit.bench import Bench, GiveUp, Settings
from pytest_flowbudget._kit.errors import Unsupported
from pytest_flowbudget._kit.failure import Failure
from pytest_flowbudget._kit.sandbox import Sandbox

# The kinds of limit. "day" is dollars, or else tokens, over a day.
LIMITS = (*DIMENSIONS, "day")
STEP_TYPES = ("llm", "agent", "deterministic")
_MOST_CASES = 4


class FlowBench(Bench):
    def __init__(self, sandbox: Sandbox, settings: Settings) -> None:
        super().__init__(sandbox, settings)
        self.models = self.implementation.prices.models
        self.is_guard = self.implementation.is_guard
        self._lab = Lab(sandbox)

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
        return functools.reduce(Amounts.plus, costs, Amounts())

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

    def play(
        self,
        *runs: Run,
        attempts: int | Sequence[int] | None = None,
        ends: str | None = None,
        **options: Any,
    ) -> Trial:
        """Judge the runs. `attempts` (by run) and `ends` (the last) say what the judge expects."""
        trial = self.examine(Scenario(runs, **options))
        if not trial.findings:
            self._confirm(trial, [attempts] if isinstance(attempts, int) else attempts, ends)
        return trial

    def examine(self, scenario: Scenario) -> Trial:
        if not self.is_guard and any(r.limit and r.header is NO_HEADER for r in scenario.runs):
            raise Unsupported("no header can spell this limit")
        trial = self._lab.trial(scenario)
        for case in self._lab.cases(trial)[:_MOST_CASES]:
            found = blame(self._lab, case)
            if not self._has_found(*found.requirements):
                shown = smallest_case(self._lab, found) if self.settings.shrink else case
                self.failures.append(
                    Failure(found.requirements, story(shown), to_json(shown.scenario), chart(shown))
                )
        if any(seen.crash and seen.crash.costly for seen in trial.observations):
            raise GiveUp
        return trial

    def draw(self, strategy: str, share: float = 1) -> list[Any]:
        """Examples from the strategy of this name, sized for the implementation."""
        from pytest_flowbudget._flows import strategies  # Hypothesis is slow to import.

        profile = strategies.Profile.of(self.implementation)
        return self._draw(getattr(strategies, strategy), profile, share)

    def require_totals(self, trial: Trial, dimension: str) -> None:
        """A guard's `spent()` may leave a dimension out, and then this check has shown nothing."""
        totals = [spent for observation in trial.observations for spent in observation.spent]
        if self.is_guard and not any(dimension in spent for spent in totals):
            raise Unsupported(f"the guard's spent() gives no {dimension}", optional=True)

    def require_being_asked(self, trial: Trial) -> None:
        """A guard with no `allows` can refuse a first step only from `create_guard`."""
        if not all(observation.can_be_asked for observation in trial.observations[1:]):
            raise Unsupported("the guard has no allows, so nothing asks it first", optional=True)

    @staticmethod
    def _confirm(trial: Trial, attempts: Sequence[int] | None, ends: str | None) -> None:
        """A check and the judge that disagree are a bug in the kit, not in the implementation."""
        seen = trial.observations
        made = [len(observation.performed) for observation in seen]
        if all(observation.can_be_asked for observation in seen):
            assert attempts is None or made == list(attempts), f"the judge accepted {made} attempts"
        refusal = seen[-1].refusals[0] if seen[-1].refusals else seen[-1].refusal or {}
        endings = (seen[-1].reason, refusal.get("kind") if isinstance(refusal, Mapping) else None)
        assert ends is None or ends in endings, f"the judge accepted {endings}"
