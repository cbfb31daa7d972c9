"""Where a run stops, and where it does not."""

import functools
import itertools

from pytest_flowbudget._harness.checks import check
from pytest_flowbudget._kinds.steps.builder import LIMITS
from pytest_flowbudget._kinds.steps.context import StepContext
from pytest_flowbudget._values.amounts import DIMENSIONS, RunLimit

STOPPED = "budget_exceeded"


@check("gate.under", kind=LIMITS)
def test_within_the_limit_every_step_runs(kit: StepContext, kind: str) -> None:
    steps = [kit.step(type=step_type) for step_type in kit.step_types] * 4
    kit.play(kit.run(kit.limit(kind, steps, plus=2), steps), attempts=len(steps), ends="success")


@check("gate.under", kind=LIMITS)
def test_no_step_or_retry_is_refused_on_a_forecast(kit: StepContext, kind: str) -> None:
    big, tiny = kit.step(900_000, 90_000, ms=600_000), kit.step(1, 1, ms=2)
    run = kit.run(kit.limit(kind, [tiny, big, tiny], plus=2), [tiny, big, tiny, big, tiny])
    kit.play(run, attempts=4, ends=STOPPED)
    if kit.supports("retries"):
        run = kit.run(kit.limit_between(kind, [kit.step()] * 2), [kit.step(failures=1), kit.step()])
        kit.play(run, attempts=2, ends=STOPPED)


@check("gate.exceeded", kind=LIMITS)
def test_past_the_limit_no_step_starts(kit: StepContext, kind: str) -> None:
    for steps_run, steps_left in ((1, 3), (25, 1)):
        steps = [kit.step()] * (steps_run + steps_left)
        run = kit.run(kit.limit_between(kind, steps[:steps_run]), steps)
        kit.play(run, attempts=steps_run, ends=STOPPED)


@check("gate.exceeded", kind=LIMITS)
def test_the_gate_holds_between_steps_of_any_type(kit: StepContext, kind: str) -> None:
    crossing = {"dollars": "agent", "wallclock": kit.step_types[-1]}.get(kind, "llm")
    steps = [kit.step(), kit.step(type=crossing)]
    for following in kit.step_types:
        run = kit.run(kit.limit_between(kind, steps), [*steps, kit.step(type=following)])
        kit.play(run, attempts=2, ends=STOPPED)


@check("gate.exceeded", "gate.dimensions", kind=LIMITS)
def test_steps_of_every_type_and_model_add_up_to_one_total(kit: StepContext, kind: str) -> None:
    types = itertools.cycle(reversed(kit.step_types))
    steps = [kit.step(type=next(types), model=model) for model in (kit.models * 5)[:5]]
    steps = [step if step.type != "deterministic" else kit.step(type=step.type) for step in steps]
    kit.play(kit.run(kit.limit_between(kind, steps), steps * 2), attempts=5, ends=STOPPED)


@check("gate.exceeded")
def test_the_gate_holds_on_every_model(kit: StepContext) -> None:
    for model, following in zip(kit.models, kit.models[1:] + kit.models[:1], strict=False):
        steps = [kit.step(model=model)] * 2
        run = kit.run(kit.limit_between("any", steps), steps + [kit.step(model=following)] * 2)
        kit.play(run, attempts=2, ends=STOPPED)


@check("gate.exceeded", kind=["any", "day"])
def test_the_gate_holds_around_a_retried_step(kit: StepContext, kind: str) -> None:
    plain, retried = kit.step(), kit.step(failures=1)
    crossed_by_the_retry = kit.limit(kind, [retried], plus=-2)
    kit.play(kit.run(crossed_by_the_retry, [retried, plain, plain]), attempts=2, ends=STOPPED)
    kit.play(kit.run(kit.limit_between(kind, [plain]), [plain, retried]), attempts=1, ends=STOPPED)


@check("gate.exceeded", "gate.keeps_work", kind=["any", "day"])
def test_the_last_step_may_cross_and_may_fail(kit: StepContext, kind: str) -> None:
    for last in (kit.step(), kit.step(ok=False)):
        steps = [kit.step(), last]
        kit.play(kit.run(kit.limit_between(kind, steps), steps), attempts=2)


@check("gate.equality", kind=LIMITS)
def test_a_total_equal_to_its_limit_goes_on(kit: StepContext, kind: str) -> None:
    """Free steps leave the total where it is, so each type of step meets it there."""
    paid = kit.step()
    free = [kit.step(0, 0, ms=0, type=step_type) for step_type in kit.step_types]
    run = kit.run(kit.limit(kind, [paid]), [paid, *free, paid, paid])
    kit.play(run, attempts=len(free) + 2, ends=STOPPED)
    steps = [paid, paid, kit.step(type="agent"), *reversed(free)]
    kit.play(kit.run(kit.limit(kind, steps), steps), attempts=len(steps), ends="success")


@check("gate.equality", kind=LIMITS)
def test_one_unit_more_stops(kit: StepContext, kind: str) -> None:
    huge = kit.step(1_000_000_001, 0, ms=36_000_001 if kind == "wallclock" else 0)
    for steps in ([kit.step(), kit.step(type="agent")], [huge]):
        run = kit.run(kit.limit(kind, steps, plus=-1), [*steps, kit.step(), kit.step()])
        kit.play(run, attempts=len(steps), ends=STOPPED)


@check("gate.equality", "gate.before_retry", kind=LIMITS)
def test_a_retry_goes_on_at_equality(kit: StepContext, kind: str) -> None:
    plain = kit.step()
    run = kit.run(kit.limit(kind, [plain]), [kit.step(failures=1), plain])
    kit.play(run, attempts=2, ends=STOPPED)


@check("gate.equality", "window.day")
def test_a_run_starts_on_a_day_that_is_exactly_used_up(kit: StepContext) -> None:
    steps = [kit.step()] * 2
    run = kit.run(kit.limit("day", steps), steps)
    kit.play(run, run, attempts=[2, 1], ends=STOPPED)


@check("gate.zero", kind=LIMITS)
def test_zero_is_a_limit(kit: StepContext, kind: str) -> None:
    zero = kit.zero(kind)
    free = [kit.step(0, 0, ms=0, type=step_type) for step_type in kit.step_types]
    paid = [kit.step()] * 3
    if kit.design.stops_at_limit:  # It may reject zero, or refuse the first paid step too.
        kit.play(kit.run(zero, paid))
        kit.play(kit.run(zero if kind == "day" else kit.ample_in_all() | zero, paid))
        return
    kit.play(kit.run(zero, paid), attempts=1, ends=STOPPED)
    kit.play(kit.run(zero, free + paid), attempts=len(free) + 1, ends=STOPPED)
    if kind != "day":
        kit.play(
            kit.run(kit.ample_in_all() | zero, paid, shorthand=False), attempts=1, ends=STOPPED
        )
        kit.play(kit.run(zero, paid, shorthand=False), attempts=1, ends=STOPPED)


@check("gate.dimensions", usage={"input": (9000, 0), "output": (0, 9000)})
def test_tokens_limits_input_plus_output(kit: StepContext, usage: tuple[int, int]) -> None:
    steps = [kit.step(*usage)] * 5
    kit.play(kit.run(kit.limit_between("tokens", steps[:3]), steps), attempts=3, ends=STOPPED)


@check("gate.dimensions")
def test_wallclock_limits_the_sum_of_all_steps(kit: StepContext) -> None:
    kit.require("wallclock")
    steps = [kit.step(ms=5, type=step_type) for step_type in reversed(kit.step_types)] * 3
    kit.play(kit.run({"wallclock": "12ms"}, steps), ends=STOPPED)  # On a real clock too.
    kit.play(kit.run({"wallclock": "1h"}, steps), ends="success")
    kit.play(kit.run({"wallclock": "12ms"}, [kit.step(0, 0, ms=5)] * 5), ends=STOPPED)


@check("gate.dimensions", crossed=DIMENSIONS)
def test_passing_any_one_limit_is_enough(kit: StepContext, crossed: str) -> None:
    steps = [
        kit.step(type=kit.step_types[-1] if crossed == "wallclock" else "llm"),
        *[kit.step()] * 3,
    ]
    limit = kit.limit_between(crossed, steps[:2])
    others = [
        kit.limit(other, steps, plus=2) if kit.supports("clock") else kit.ample(other)
        for other in DIMENSIONS
        if other != crossed and kit.supports(other)
    ]
    for other in [*others[-1:], functools.reduce(RunLimit.__or__, others, RunLimit())]:
        kit.play(kit.run(other | limit, steps, shorthand=False), attempts=2, ends=STOPPED)


@check("gate.keeps_work", kind=LIMITS)
def test_the_step_that_crossed_keeps_its_full_spend(kit: StepContext, kind: str) -> None:
    small, big = kit.step(), kit.step(1_000_000, 200_000, ms=90_000, type="agent")
    run = kit.run(kit.limit(kind, [small] * 2, plus=2), [small, small, big, small])
    kit.play(run, attempts=3, ends=STOPPED)


@check("gate.refusal", kind=LIMITS)
def test_the_refusal_has_the_totals_the_limit_and_the_step(kit: StepContext, kind: str) -> None:
    steps = [kit.step(123, 45), kit.step(type="deterministic"), kit.step(6789, 10, type="agent")]
    run = kit.run(kit.limit_between(kind, steps), [*steps, kit.step()])
    kit.play(run, attempts=3, ends=STOPPED)


@check("gate.refusal", "spend.retries", "gate.before_retry")
def test_the_refusal_names_a_step_that_crossed_as_it_failed(kit: StepContext) -> None:
    plain = kit.step()
    run = kit.run(kit.limit_between("any", [plain] * 2), [plain, kit.step(failures=1), plain])
    kit.play(run, attempts=2, ends=STOPPED)


@check("gate.refusal")
def test_the_refusal_may_have_several_limits_crossed_at_once(kit: StepContext) -> None:
    steps = [kit.step()] * 3
    limit = kit.limit_between("dollars", steps[:2]) | kit.limit_between("tokens", steps[:2])
    kit.play(kit.run(limit, steps), attempts=2, ends=STOPPED)
    if kit.supports("wallclock", "clock"):
        steps = [kit.step(), kit.step(type="deterministic"), kit.step()]
        limit = kit.ample("dollars") | kit.limit_between("wallclock", steps[:2])
        kit.play(kit.run(limit, steps), attempts=2, ends=STOPPED)


@check("gate.before_retry", kind=LIMITS)
def test_the_gate_is_asked_before_a_retry(kit: StepContext, kind: str) -> None:
    plain = kit.step()
    cheapest = kit.step_types[-1] if kind == "wallclock" else "llm"
    for step_type, made in ((cheapest, 1), ("agent", 3)):
        limit = kit.limit_between(kind, [plain] * made)
        run = kit.run(limit, [kit.step(failures=4, type=step_type), plain])
        kit.play(run, attempts=made, ends=STOPPED)
    if kind == "day":
        limit = kit.limit_between(kind, [plain] * 3)
        runs = kit.run(limit, [plain] * 2), kit.run(limit, [kit.step(failures=2)])
        kit.play(*runs, attempts=[2, 1], ends=STOPPED)
