"""Tokens that a cache served or stored. They are parts of the input, at rates of their own."""

from dataclasses import replace

from pytest_flowbudget._harness.checks import check
from pytest_flowbudget._kinds.steps.cli_output import writes_to_cache
from pytest_flowbudget._kinds.steps.context import StepContext
from pytest_flowbudget._kinds.steps.scenario import Step
from pytest_flowbudget._values.headers import NO_HEADER

# Other input, cache reads and cache writes.
USAGES = {
    "reads": [(2000, 100_000, 0), (0, 40_000, 0)],
    "writes": [(2000, 0, 40_000), (0, 0, 4000)],
    "both": [(100, 900_000, 100_000), (30_000, 7000, 12_000), (10_000, 0, 0)],
    "fractions": [(1, 1001, 1), (7, 3, 3), (0, 12_347, 1001)],
}


@check("spend.cache", usages=USAGES)
def test_cached_tokens_are_priced_at_their_own_rates(
    kit: StepContext, usages: list[tuple[int, int, int]]
) -> None:
    kit.require("cache")
    models = dict.fromkeys([*kit.models[:8], *kit.subject.prices.cache_prices.keys() & kit.models])
    steps = [_step(kit, *usage, model=model) for model in sorted(models) for usage in usages]
    result = kit.play(kit.run(kit.recording("dollars"), steps), ends="success")
    kit.require_totals(result, "dollars")


@check("spend.cache", "spend.retries")
def test_so_they_are_in_failed_attempts_and_agent_steps(kit: StepContext) -> None:
    kit.require("cache")
    step = _step(kit, 2000, 100_000, 8000)
    failures = [replace(step.attempts[0], ok=False)] if kit.supports("retries") else []
    retried = replace(step, retries=len(failures), attempts=(*failures, *step.attempts))
    kit.play(kit.run(kit.recording("dollars"), [replace(step, type="agent"), retried, kit.step()]))


@check("spend.cache", kind=["dollars", "tokens", "day"])
def test_the_gate_counts_cached_tokens_once(kit: StepContext, kind: str) -> None:
    kit.require("cache")
    token_step = kit.subject.token_step * 100
    for usage in ((100, 900 * token_step, 0), (100, 0, 400 * token_step)):
        steps = [_step(kit, *usage)] * 3
        limit = kit.limit_between(kind, steps)
        if kind != "day":
            kit.play(kit.run(limit, steps * 2), attempts=3, ends="budget_exceeded")
        else:
            later = kit.run(limit, steps, restart=kit.supports("restart"))
            kit.play(kit.run(limit, steps[:2]), later, attempts=[2, 1])


@check("spend.cache", "resume.total", only="flow")
def test_a_resumed_run_keeps_the_price_of_its_cached_tokens(kit: StepContext) -> None:
    kit.require("cache")
    cached, tiny = _step(kit, 100, 900_000, 0), kit.step(1, 1)
    limit = kit.limit_between("dollars", [cached] * 3)
    kit.play(kit.run(limit, [cached, tiny, *[cached] * 4], resume_at=(2,)))


@check("usage.cached")
def test_cached_input_is_part_of_what_a_step_books(kit: StepContext) -> None:
    """For an engine that reads its counts from `world.command`, with the feature or without."""
    models = dict.fromkeys((kit.models[0], kit.models[-1]))
    kit.play(kit.run(NO_HEADER, [_step(kit, 5, 900_000, 100_000, model=m) for m in models]))


def _step(kit: StepContext, other: int, read: int, write: int, model: str | None = None) -> Step:
    """On a model with cache rates, unless another is named."""
    with_rates = (each for each in kit.models if each in kit.subject.prices.cache_prices)
    model = model or next(with_rates, kit.models[0])
    if not writes_to_cache(model):
        other, write = other + write, 0
    return kit.step(other, 310, model=model, cached=(read, write), exact=other < 10)
