"""Scenarios drawn by hypothesis. They go to the same judge as the fixed ones.

Each check takes a fraction of `--flowbudget-examples`. benchmarks/depth.py measures what more buy.
"""

from pytest_flowbudget._harness.checks import check
from pytest_flowbudget._kinds.steps.context import StepContext
from pytest_flowbudget._kinds.tally.context import TallyContext

GENERATED = "flowbudget_property"


@check("header.shorthand", "header.object", marker=GENERATED)
def test_generated_headers_are_enforced(kit: StepContext) -> None:
    kit.dimension()
    for header in kit.draw("headers", 0.1):
        kit.play(kit.run_to_the_brink(header))


@check("header.invalid", marker=GENERATED)
def test_generated_invalid_headers_are_refused(kit: StepContext) -> None:
    kit.require("dollars")
    for header in kit.draw("invalid_headers", 0.04):
        kit.play(kit.run(header, [kit.step()]), attempts=0)


@check("gate.under", "gate.exceeded", "gate.equality", "gate.dimensions", marker=GENERATED)
def test_generated_flows(kit: StepContext) -> None:
    kit.dimension()
    for scenario in kit.draw("one_run_scenarios", 0.2):
        kit.examine(scenario)


@check("window.day", "window.local_midnight", "window.per_flow", "window.durable", marker=GENERATED)
def test_generated_days(kit: StepContext) -> None:
    kit.require("day", kit.dimension("day"))
    for scenario in kit.draw("day_scenarios", 0.12):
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
    kit.examine_all(kit.draw(0.5, unruly=False))


@check("tally.bad_charge", "tally.reentrant", marker=GENERATED)
def test_generated_bad_charges_and_listeners_that_call_back(kit: TallyContext) -> None:
    kit.examine_all(kit.draw(0.2, unruly=True))


@check("parallel.gate", "parallel.counted", marker=GENERATED)
def test_generated_parallel_flows(kit: StepContext) -> None:
    kit.require("parallel", kit.dimension())
    for scenario in kit.draw("parallel_scenarios", 0.1):
        kit.examine(scenario)


@check("resume.total", "resume.no_repeat", marker=GENERATED)
def test_generated_resumed_runs(kit: StepContext) -> None:
    kit.implementation.optional_member("resume_flow")
    kit.dimension()
    for scenario in kit.draw("resumed_scenarios", 0.04):
        kit.examine(scenario)


@check("spend.cache", marker=GENERATED)
def test_generated_cached_tokens(kit: StepContext) -> None:
    kit.require("cache", kit.dimension())
    for scenario in kit.draw("cached_scenarios", 0.04):
        kit.examine(scenario)
