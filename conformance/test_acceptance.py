"""The five acceptance scenarios. acceptance/ has their inputs and their expected journals."""

import json
from pathlib import Path

from pytest_flowbudget._harness.checks import check
from pytest_flowbudget._kinds.steps.context import StepContext
from pytest_flowbudget._kinds.steps.judge import JudgedScenario
from pytest_flowbudget._kinds.steps.scenario import STEP_TYPES, FlowRun
from pytest_flowbudget._values.amounts import RunLimit
from pytest_flowbudget._values.headers import NO_HEADER
from pytest_flowbudget._values.normalized_journal import normalized_entries
from pytest_flowbudget._values.prices import STANDARD_PRICES, PriceTable

ACCEPTANCE = "flowbudget_acceptance"


@check("gate.under", "header.shorthand", only="flow", marker=ACCEPTANCE)
def test_acceptance_1_a_cheap_loop_stays_under_ten_cents(kit: StepContext) -> None:
    result = kit.play(_loop(kit, "codex-medium"), attempts=8, ends="success")  # $0.0704
    _compare_journal(kit, result, "1-cheap-loop", "spend.dollars")


@check("gate.exceeded", "gate.refusal", only="flow", marker=ACCEPTANCE)
def test_acceptance_2_an_expensive_loop_is_stopped_part_way(kit: StepContext) -> None:
    result = kit.play(_loop(kit, "claude-opus-4-7"), attempts=5, ends="budget_exceeded")  # $0.1225
    _compare_journal(kit, result, "2-expensive-loop", "gate.refusal")


@check("spend.present", "spend.ungated", marker=ACCEPTANCE)
def test_acceptance_3_spend_is_recorded_with_or_without_a_header(kit: StepContext) -> None:
    steps = [kit.step(type=step_type) for step_type in STEP_TYPES]
    result = kit.play(kit.run(kit.ample(), steps), kit.run(NO_HEADER, steps), attempts=[3, 3])
    _compare_journal(kit, result, "3-spend-recorded", "spend.present")


@check("preflight.missing_price", only="flow", marker=ACCEPTANCE)
def test_acceptance_4_a_model_with_no_price_is_refused(kit: StepContext) -> None:
    run = kit.run("$0.10/run", [kit.step(model="unpriced-model")])
    result = kit.play(run, attempts=0, ends="budget_missing_price")
    _compare_journal(kit, result, "4-missing-price", "preflight.first")


@check("header.invalid", marker=ACCEPTANCE)
def test_acceptance_5_a_header_with_no_window_or_no_dollar_is_refused(kit: StepContext) -> None:
    runs = [kit.run(header, [kit.step()]) for header in ("$20", "20/day")]
    result = kit.play(*runs, attempts=[0, 0], ends="budget_syntax_invalid")
    _compare_journal(kit, result, "5-invalid-header", "preflight.first")


def _loop(kit: StepContext, model: str) -> FlowRun:
    """Eight steps under "$0.10/run"; or under as much more as the adapter's own prices are."""
    step = kit.step(2400, 500, model=model if model in kit.models else kit.models[0])
    standard_cost, _ = PriceTable().cost_microdollars(model, 2400, 500)
    return kit.run(RunLimit(100_000 * kit.total([step]).microdollars // standard_cost), [step] * 8)


def _compare_journal(kit: StepContext, result: JudgedScenario, name: str, requirement: str) -> None:
    if result.findings or kit.implementation.prices.prices != STANDARD_PRICES:
        return
    path = Path(__file__).parent / "acceptance" / f"{name}.journal.jsonl"
    expected = [json.loads(line) for line in path.read_text("utf-8").splitlines()]
    journal = [
        entry
        for record in result.records
        for entry in normalized_entries(record.journal, one_run=True)
    ]
    for entry in expected + journal:
        for field, feature in (("wallclock_ms", "clock"), ("dollars", "pricing")):
            if not kit.supports(feature):
                entry.get("spend", {}).pop(field, None)
    lines = "\n".join(map(json.dumps, journal))
    kit.expect(journal == expected, requirement, f"the journal is not {path.name}, but:\n{lines}")
