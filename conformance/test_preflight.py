"""Models with no price, and what may happen before a refusal."""

import itertools
import re
from dataclasses import replace

from pytest_flowbudget._harness.checks import check
from pytest_flowbudget._kinds.steps.context import StepContext
from pytest_flowbudget._values.errors import Unsupported
from pytest_flowbudget._values.headers import NO_HEADER
from pytest_flowbudget._values.prices import STANDARD_PRICES

UNPRICED = "unpriced-model"


@check("preflight.missing_price", named_by=["step", "flow", "default"])
def test_a_model_with_no_price_is_refused(kit: StepContext, named_by: str) -> None:
    for step_type in ("llm", "agent"):
        step = kit.step(type=step_type, model=UNPRICED if named_by == "step" else None)
        flow_model = {"step": kit.models[0], "flow": UNPRICED, "default": None}[named_by]
        default_model = UNPRICED if named_by == "default" else kit.models[0]
        run = kit.run(kit.ample("dollars"), [step, step], model=flow_model)
        kit.play(run, default_model=default_model)


@check("preflight.missing_price")
def test_a_name_that_resembles_a_priced_one_has_no_price(kit: StepContext) -> None:
    first, last = kit.models[0], kit.models[-1]
    names = [f"{first}-zq", f"{last}-20990101", f"acme/{last}", f"{last} ", f"{first}zq"]
    # Some hosts spell real names in capitals, so this is a case that nobody uses: gPT-4o.
    names += [first.title().swapcase(), "constructor", "default"]
    names += [*_cut_short(first), *_cut_short(last)]
    # These may be real models' names, which a library can know although its adapter omits them.
    if not kit.implementation.has_own_prices:
        names += [f"{first}[1m]", f"{first}-latest", f"{last}@default", last.split("-")[0]]
        names += [".".join(first.rsplit("-", 1)), f"us.anthropic.{first}-v1:0", first.upper()]
    left = [name for name in dict.fromkeys(names) if name not in kit.implementation.prices]
    while left:  # One run settles every name that its refusals give. A guard gives none.
        tried = left if kit.subject.reads_headers else left[:1]
        steps = [*(kit.step(model=name) for name in tried), kit.step()]
        (record,) = kit.play(kit.run(kit.ample("dollars"), steps)).records
        refused = [refusal.get("model") for refusal in record.refusals]
        left = [name for name in left if name not in refused] if left[0] in refused else left[1:]


@check("preflight.missing_price")
def test_a_priced_name_with_more_or_less_is_refused_after_the_name_itself(kit: StepContext) -> None:
    first, limit = kit.models[0], kit.ample("dollars")
    for name in (f"{first}-20990101", *_cut_short(first)):
        if name not in kit.implementation.prices:
            kit.play(kit.run(limit, [kit.step(), kit.step(model=name), kit.step()]))


@check("preflight.missing_price", "preflight.first", position={"first": 0, "middle": 2, "last": 11})
def test_an_unpriced_step_is_refused_wherever_it_stands(kit: StepContext, position: int) -> None:
    steps = [kit.step(type=kit.step_types[-1]), *[kit.step()] * 10]
    steps.insert(position, kit.step(model=UNPRICED))
    kit.play(kit.run(kit.ample("dollars"), steps))


@check("preflight.missing_price")
def test_an_unpriced_step_is_refused_after_steps_of_any_type(kit: StepContext) -> None:
    for types in itertools.pairwise([*kit.step_types, kit.step_types[0]]):
        steps = [*(kit.step(type=step_type) for step_type in types), kit.step(model=UNPRICED)]
        kit.play(kit.run(kit.ample("dollars"), [*steps, kit.step()]))


@check("preflight.missing_price")
def test_an_unpriced_step_is_refused_if_it_has_retries_or_is_never_reached(
    kit: StepContext,
) -> None:
    limit = kit.ample("dollars")
    if kit.supports("retries"):
        kit.play(kit.run(limit, [kit.step(), kit.step(model=UNPRICED, failures=1), kit.step()]))
    if kit.subject.reads_headers:
        kit.play(kit.run(limit, [kit.step(ok=False), kit.step(model=UNPRICED)]), attempts=0)


@check("preflight.missing_price")
def test_an_unpriced_model_is_refused_under_a_day_limit_and_every_time(kit: StepContext) -> None:
    priced, unpriced = (
        kit.run(kit.ample("day"), [kit.step(model=m)] * 2) for m in (None, UNPRICED)
    )
    kit.require("dollars")
    kit.play(priced, unpriced, unpriced, priced)


@check("preflight.missing_price", "gate.under", only="flow")
def test_the_model_in_force_is_the_steps_else_the_flows_else_the_default(kit: StepContext) -> None:
    steps = [kit.step(), kit.step(type="deterministic")]
    kit.play(kit.run(kit.ample(), steps), default_model=kit.models[-1], attempts=2)
    kit.play(kit.run(kit.ample(), steps, model=None), default_model=kit.models[-1], attempts=2)
    kit.play(kit.run(kit.ample(), steps[1:], model=None), attempts=1)


@check("preflight.missing_price", only="flow")
def test_an_unpriced_model_that_no_step_uses_is_refused_or_ignored(kit: StepContext) -> None:
    kit.require("pricing")
    steps = [kit.step(model=kit.models[0]), kit.step(type="deterministic")]
    kit.play(kit.run(kit.ample(), steps, model=UNPRICED))
    kit.play(kit.run(kit.ample(), steps, model=None), default_model=UNPRICED)


@check("preflight.missing_price", only="flow")
def test_preflight_comes_before_the_gate_on_an_exceeded_day(kit: StepContext) -> None:
    limit = kit.limit_between("day", [kit.step()])
    runs = [kit.run(limit, [kit.step(model=model)]) for model in (None, UNPRICED)]
    kit.play(*runs, attempts=[1, 0], ends="budget_missing_price")


@check("preflight.always_priced", header=["none", "tokens", "wallclock"])
def test_a_price_is_needed_when_no_dollars_are_limited(kit: StepContext, header: str) -> None:
    budget = NO_HEADER if header == "none" else kit.ample(header)
    step = kit.step(type="agent" if header == "wallclock" else "llm", model=UNPRICED)
    kit.play(kit.run(budget, [step]), attempts=0, ends="budget_missing_price")
    if header == "none":
        kit.play(kit.run(budget, [kit.step(type="agent")], model=UNPRICED), attempts=0)
        kit.play(kit.run(budget, [kit.step()], model=None), default_model=UNPRICED, attempts=0)


@check("preflight.first", cause=["header", "price", "both"])
def test_a_refusal_comes_before_any_probe_or_step(kit: StepContext, cause: str) -> None:
    last = kit.step(model=None if cause == "header" else UNPRICED)
    steps = [kit.step(type="deterministic"), kit.step(), kit.step(type="agent"), last]
    kit.play(kit.run(NO_HEADER if cause == "price" else [], steps), attempts=0)


@check("preflight.deterministic", header={"none": NO_HEADER, "unreadable": ["$1/run"]})
def test_the_same_flow_gets_the_same_refusals(kit: StepContext, header: object) -> None:
    run = kit.run(header, [kit.step(model=f"unpriced-{letter}") for letter in "dbeacgfh"])
    # A restart may be a new process, in which a set has another order.
    kit.play(run, run, run, replace(run, restart=kit.supports("restart")))


@check("price.models", model=STANDARD_PRICES.keys())
def test_a_standard_model_has_positive_prices(kit: StepContext, model: str) -> None:
    kit.require("pricing")
    if kit.implementation.prices.prices.keys().isdisjoint(STANDARD_PRICES):
        raise Unsupported("its own prices are for none of the standard models")
    declared = kit.implementation.prices.prices.get(model)
    kit.expect(model in kit.models, "price.models", f"prices gives {model} {declared or 'no row'}")
    if model in kit.models:
        steps = [kit.step(1_000_000, 0, model=model), kit.step(0, 1_000_000, model=model)]
        (record,) = kit.play(kit.run(NO_HEADER, steps), ends="success").records
        spends = [entry.get("spend") for entry in record.journal]
        free = any(isinstance(spend, dict) and spend.get("dollars") == 0 for spend in spends)
        mispriced = any(failure.requirements == ("spend.dollars",) for failure in kit.failures)
        kit.expect(not (free and mispriced), "price.models", f"a million tokens of {model} cost $0")


def _cut_short(model: str) -> list[str]:
    """Its longest start that ends in a hyphen or inside a word, as no real name does."""
    return re.findall(r"^(?:.*-(?=.)|.*[a-z](?=[a-z]{2}))", model)
