"""The boundary, at amounts where binary floats go wrong."""

import itertools
import math
from collections.abc import Iterator

from pytest_flowbudget._harness.checks import check
from pytest_flowbudget._kinds.steps.context import StepContext
from pytest_flowbudget._kinds.steps.scenario import Step

FORMS = ["shorthand", "object", "day"]
UP, DOWN = 1, -1


@check("gate.exact", form=FORMS)
def test_charges_whose_float_sum_drifts(kit: StepContext, form: str) -> None:
    """A sum that drifts up stops a run at its limit. One that drifts down lets a unit more by."""
    kit.require("dollars")
    for direction, plus in ((UP, 0), (DOWN, -1)):
        for steps in itertools.islice(_drifting_sums(kit, direction), 2):
            _play(kit, form, steps, plus)


@check("gate.exact", form=["shorthand", "day"])
def test_many_small_charges(kit: StepContext, form: str) -> None:
    kit.require("dollars")
    for plus in (0, -1):
        _play(kit, form, [kit.step(37, 3)] * 40, plus)


@check("gate.exact", form=["shorthand", "object"])
def test_a_limit_that_no_float_holds(kit: StepContext, form: str) -> None:
    """At the standard prices, the first two that fall short are $1.005 and $2.01."""
    kit.require("dollars")
    for direction, count in ((DOWN, 2), (UP, 1)):
        steps = (kit.step(tokens, 0) for tokens in range(335_000, 10**8, 335_000))
        costs = ((step, kit.total([step]).microdollars) for step in steps)
        awkward = (step for step, cost in costs if (cost / 1e6 * 1e6 - cost) * direction > 0)
        for step, plus in itertools.product(itertools.islice(awkward, count), (0, -1)):
            _play(kit, form, [step], plus)


@check("gate.exact", "window.day")
def test_a_day_that_is_summed_from_what_was_stored(kit: StepContext) -> None:
    kit.require("dollars")
    for steps in itertools.islice(_drifting_sums(kit, UP), 2):
        limit = kit.limit("day", steps)
        earlier = [kit.run(limit, part) for part in (steps[:1], steps[1:])]
        last = kit.run(limit, steps[:1] * 3, restart=kit.supports("restart"))
        kit.play(*earlier, last, attempts=[1, len(steps) - 1, 1], ends="budget_exceeded")


def _play(kit: StepContext, form: str, steps: list[Step], plus: int) -> None:
    limit = kit.limit("day" if form == "day" else "dollars", steps, plus)
    run = kit.run(limit, steps + steps[:1] * 2, shorthand=form != "object")
    kit.play(run, attempts=len(steps) + 1 + plus, ends="budget_exceeded")


def _drifting_sums(kit: StepContext, direction: int) -> Iterator[list[Step]]:
    """Like 0.1 + 0.1 + 0.1: off in this direction, in whichever way a cost is worked out."""
    prices = kit.implementation.prices.prices
    for tokens, model in itertools.product(range(10_000, 900_000, 10_000), kit.models[:4]):
        step = kit.step(tokens, 0, model=model)
        used, rate = step.attempts[0].tokens_input, float(prices[model][0])
        cost = kit.total([step]).microdollars
        for count in (3, 5, 6, 7):
            floats = [[c] * count for c in (cost / 1e6, used * (rate / 1e6), used / 1e6 * rate)]
            sums = [
                total
                for f in floats
                for total in (math.fsum(f), *list(itertools.accumulate(f))[-1:])
            ]
            if all((total - cost * count / 1e6) * direction > 0 for total in sums):
                yield [step] * count
                break
