"""Scenarios drawn by hypothesis. They go to the same judge as the fixed ones."""

from pytest_flowbudget._harness.checks import check
from pytest_flowbudget._kinds.steps.context import StepContext
from pytest_flowbudget._kinds.tally.context import TallyContext

GENERATED = "flowbudget_property"


@check("header.shorthand", "header.object", marker=GENERATED)
def test_generated_headers_are_enforced(kit: StepContext) -> None:
    kit.dimension()
    for header in kit.draw("headers", share=0.4):
        kit.play(kit.run_to_the_brink(header))


@check("header.invalid", marker=GENERATED)
def test_generated_invalid_headers_are_refused(kit: StepContext) -> None:
    kit.require("dollars")
    for header in kit.draw("invalid_headers", share=0.4):
        kit.play(kit.run(header, [kit.step()]), attempts=0)


@check("preflight.missing_price", "preflight.always_priced", only="flow", marker=GENERATED)
def test_generated_flows_with_an_unpriced_step_are_refused(kit: StepContext) -> None:
    kit.require("pricing", kit.dimension())
    for scenario in kit.draw("unpriced_scenarios", share=0.2):
        kit.examine(scenario)


@check("gate.under", "gate.exceeded", "gate.equality", "gate.dimensions", marker=GENERATED)
def test_generated_flows(kit: StepContext) -> None:
    kit.dimension()
    for scenario in kit.draw("one_run_scenarios"):
        kit.examine(scenario)


@check("window.day", "window.local_midnight", "window.per_flow", "window.durable", marker=GENERATED)
def test_generated_days(kit: StepContext) -> None:
    kit.require("day", kit.dimension("day"))
    for scenario in kit.draw("day_scenarios", share=0.6):
        kit.examine(scenario)


@check(
    "tally.ceiling",
    "tally.cumulative",
    "tally.clear",
    "tally.rearm",
    "tally.parent",
    "tally.compose",
    marker=GENERATED,
)
def test_generated_operations(kit: TallyContext) -> None:
    kit.examine_all(kit.draw(unruly=False))


@check("tally.bad_charge", "tally.reentrant", marker=GENERATED)
def test_generated_bad_charges_and_listeners_that_call_back(kit: TallyContext) -> None:
    kit.examine_all(kit.draw(unruly=True, share=0.4))


@check("parallel.gate", "parallel.counted", marker=GENERATED)
def test_generated_parallel_flows(kit: StepContext) -> None:
    kit.require("parallel", kit.dimension())
    for scenario in kit.draw("parallel_scenarios", share=0.2):
        kit.examine(scenario)


@check("resume.total", "resume.no_repeat", marker=GENERATED)
def test_generated_resumed_runs(kit: StepContext) -> None:
    kit.implementation.optional_member("resume_flow")
    kit.dimension()
    for scenario in kit.draw("resumed_scenarios", share=0.2):
        kit.examine(scenario)


@check("spend.cache", marker=GENERATED)
def test_generated_cached_tokens(kit: StepContext) -> None:
    kit.require("cache", kit.dimension())
    for scenario in kit.draw("cached_scenarios", share=0.2):
        kit.examine(scenario)
