"""A flow engine or a guard, as the shared code knows it."""

import math

from pytest_flowbudget._harness.implementation import Implementation
from pytest_flowbudget._kinds.steps.design import Design
from pytest_flowbudget._kinds.steps.pace import Pace
from pytest_flowbudget._kinds.steps.scenario import Scenario, StepAttempt
from pytest_flowbudget._rules.boundary import Boundary
from pytest_flowbudget._rules.days import CalendarDays, Days, RollingDays
from pytest_flowbudget._values.amounts import CostRange, RunLimit
from pytest_flowbudget._values.prices import PriceTable, read_rates

_ANY_COST = 10**30


class Subject:
    step_types: tuple[str, ...]
    # Whether it can be given a run with no limit, and a header in either form.
    reads_headers: bool
    # If not, it is told how long each step took.
    times_its_own_steps: bool

    def __init__(self, implementation: Implementation, design: Design) -> None:
        self.implementation, self.design, self.pace = implementation, design, Pace()
        # By requirements, the time that has gone into shrinking their failures.
        self.shrinking_s: dict[tuple[str, ...], float] = {}
        if (declared := implementation.member("cache_prices")) is not None:
            try:
                rates = read_rates(declared, "read, write")
            except ValueError as error:
                raise implementation.mistake(f"cache_prices {error}") from None
            implementation.prices = PriceTable(implementation.prices.prices, rates)
        self.prices = prices = implementation.prices
        # Any multiple of this many tokens costs whole units of the implementation's money.
        rates_per_token_step = (
            rate for pair in prices.rates_per_token_step.values() for rate in pair
        )
        self.token_step = (
            prices.token_step
            * design.dollar_step
            // math.gcd(design.dollar_step, *rates_per_token_step)
        )

    def fit(self, scenario: Scenario) -> Scenario:
        """The scenario as it can be put to this subject. Raises `Unsupported` if it cannot."""
        self.implementation.require(*scenario.features(self.prices))
        return scenario

    def cost(self, attempt: StepAttempt, model: str | None) -> CostRange:
        """What a right implementation may count for it."""
        cost = attempt.cost(model, self.prices)
        if attempt.is_cached and not self.implementation.supports("cache"):
            return with_any_dollars(cost)
        return cost

    def boundary(self, limit: RunLimit | None) -> Boundary:
        design = self.design
        return Boundary(
            limit or RunLimit(),
            stops_at_limit=design.stops_at_limit,
            dollar_step=design.dollar_step,
        )

    def days(self, zone: str) -> Days:
        if not self.implementation.supports("clock"):
            return Days()
        if self.design.day_window == "24h":
            return RollingDays()
        return CalendarDays("UTC" if self.design.day_window == "utc" else zone)


def with_any_dollars(cost: CostRange) -> CostRange:
    return CostRange(
        cost.least._replace(microdollars=0), cost.most._replace(microdollars=_ANY_COST)
    )
