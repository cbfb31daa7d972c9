"""What each step is said to have spent."""

from dataclasses import replace
from typing import Any

from pytest_flowbudget._harness.checks import check
from pytest_flowbudget._kinds.steps.builder import LIMITS
from pytest_flowbudget._kinds.steps.context import StepContext
from pytest_flowbudget._kinds.steps.scenario import STEP_TYPES
from pytest_flowbudget._values.headers import NO_HEADER

MODELS_IN_A_RUN = 12
# No two are alike or in proportion, so that a running total, a swap or a lag shows.
USAGES = [(10_000, 2000), (7, 0), (0, 13), (0, 0), (123_457, 6789), (10_000, 2000), (10_000, 2000)]


@check("spend.present", kind=LIMITS)
def test_every_completed_step_has_a_spend(kit: StepContext, kind: str) -> None:
    steps = [kit.step(type=step_type) for step_type in STEP_TYPES]
    steps += [kit.step(0, 0, ms=0), kit.step(ok=False)]
    kit.play(kit.run(kit.ample(kind), steps), attempts=5, ends="step_failed")


@check("spend.ungated")
def test_with_no_header_no_amount_stops_the_run(kit: StepContext) -> None:
    hours = 3_600_000 if kit.supports("clock") else 0
    steps = [kit.step(900_000_000, 90_000_000, ms=9 * hours, type=type) for type in STEP_TYPES]
    run = kit.run(NO_HEADER, [kit.step(), *steps * 2])
    kit.play(run, run, attempts=[7, 7], ends="success")


@check("spend.ungated", "window.run", kind=["any", "day"])
def test_a_header_is_not_remembered_by_a_run_with_none(kit: StepContext, kind: str) -> None:
    steps = [kit.step()] * 3
    limited = kit.run(kit.limit_between(kind, steps[:1]), steps)
    kit.play(limited, kit.run(NO_HEADER, steps), attempts=[1, 3], ends="success")


@check("spend.tokens", step_type=["llm", "agent"])
def test_tokens_are_counted_once_on_their_own_step(kit: StepContext, step_type: str) -> None:
    steps = [kit.step(*usage, type=step_type) for usage in [*USAGES, (3_000_000_000, 70_000)]]
    twins = [kit.step(type=step_type, ms=0)] * 2  # Alike even in their time.
    run = kit.run(kit.recording("tokens"), steps + twins)
    kit.require_totals(kit.play(run, run, attempts=[10, 10]), "tokens")


@check("spend.dollars", step_type=["llm", "agent"])
def test_dollars_are_tokens_times_the_models_price(kit: StepContext, step_type: str) -> None:
    usages = [(10_000, 0), (0, 10_000), (12_345, 678), (1_000_000, 200_000)]
    _charge_every_model(kit, usages, type=step_type)


@check("spend.dollars")
def test_a_one_token_step_is_not_rounded_away(kit: StepContext) -> None:
    for usage in ((1, 0), (0, 1)):  # Apart, since a guard shows only its running total.
        _charge_every_model(kit, [usage], exact=True)


@check("spend.dollars")
def test_a_cost_is_rounded_once_and_not_for_each_side(kit: StepContext) -> None:
    _charge_every_model(kit, [(1, 1), (1003, 103), (1001, 107)], exact=True)


@check("spend.dollars")
def test_a_step_is_priced_at_its_own_model_else_the_flows_else_the_default(
    kit: StepContext,
) -> None:
    own, flows, default = (kit.models * 3)[:3]
    failures = 1 if kit.supports("retries") else 0
    steps = [
        kit.step(type=step_type, model=model, failures=failures)
        for step_type in ("llm", "agent")
        for model in (None, own, None)
    ]
    budget = kit.recording("dollars")
    runs = [kit.run(budget, steps, model=flows), kit.run(budget, steps, model=None)]
    kit.play(*runs, default_model=default, ends="success")


@check("spend.wallclock", step_type=STEP_TYPES)
def test_wallclock_is_how_long_the_attempt_took(kit: StepContext, step_type: str) -> None:
    durations = [1234, 0, 1001, 1, 999, 4015, 61_001, 90_000_000]
    kit.play(kit.run(NO_HEADER, [kit.step(ms=ms, type=step_type) for ms in durations]), attempts=8)


@check(
    "spend.wallclock",
    at={
        "forward": "2026-03-08T01:59:50",
        "back": "2026-11-01T01:59:50",
        "midnight": "2026-01-15T23:59:50",
    },
)
def test_wallclock_ignores_what_the_local_clock_does(kit: StepContext, at: str) -> None:
    run = kit.run(NO_HEADER, [kit.step(ms=20_000)] * 2, at=f"{at} America/Los_Angeles")
    kit.play(run, zone="America/Los_Angeles", attempts=2)


@check("spend.deterministic")
def test_a_deterministic_step_costs_time_and_nothing_else(kit: StepContext) -> None:
    plain, paid = kit.step(type="deterministic", ms=777), kit.step()
    steps = [plain, paid, plain, plain, paid, kit.step(type="deterministic", ms=5, ok=False)]
    kit.play(kit.run(NO_HEADER, steps), kit.run(kit.ample(), steps), attempts=[6, 6])


@check("spend.retries", "spend.wallclock")
def test_failed_attempts_are_recorded(kit: StepContext) -> None:
    attempts = [kit.step(*usage, ms=100 + usage[1], ok=False).attempts[0] for usage in USAGES[:4]]
    for step_type in kit.step_types:
        steps = []
        for failures in (1, 3):
            step = kit.step(type=step_type, failures=failures)
            steps += [replace(step, attempts=(*attempts[:failures], step.attempts[-1])), step]
        hopeless = kit.step(type=step_type, failures=2, ok=False)
        kit.play(kit.run(kit.ample_in_all(), [*steps, hopeless]), ends="step_failed")


@check("spend.retries", kind=LIMITS)
def test_failed_attempts_count_toward_the_limit(kit: StepContext, kind: str) -> None:
    plain, once, thrice = kit.step(), kit.step(type="agent", failures=1), kit.step(failures=3)
    for steps in ([kit.step(failures=1), plain], [plain, thrice, plain, once, plain]):
        run = kit.run(kit.limit_between(kind, steps), [*steps, plain, plain])
        kit.play(run, attempts=len(run.plan()) - 2, ends="budget_exceeded")


@check("spend.retries", "window.day")
def test_a_step_that_never_succeeds_counts_toward_the_day(kit: StepContext) -> None:
    hopeless, plain = kit.step(failures=2, ok=False), kit.step()
    limit = kit.limit_between("day", [hopeless, plain])
    kit.play(kit.run(limit, [hopeless]), kit.run(limit, [plain] * 3), attempts=[3, 1])


@check("spend.retries")
def test_a_retry_that_is_not_needed_is_not_made(kit: StepContext) -> None:
    steps = [replace(kit.step(), retries=2), replace(kit.step(failures=1), retries=3), kit.step()]
    kit.play(kit.run(kit.ample(), steps), attempts=4, ends="success")


def _charge_every_model(kit: StepContext, usages: list[tuple[int, int]], **options: Any) -> None:
    """Those with a price of zero too."""
    models = list(kit.subject.prices.prices)
    for start in range(0, len(models), MODELS_IN_A_RUN):
        some = models[start : start + MODELS_IN_A_RUN]
        steps = [kit.step(*usage, model=model, **options) for usage in usages for model in some]
        result = kit.play(kit.run(kit.recording("dollars"), steps), ends="success")
        kit.require_totals(result, "dollars")
