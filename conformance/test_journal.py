"""The journal's order and words, and reading one that an older writer left."""

import copy
from collections.abc import Mapping
from typing import Any

from pytest_flowbudget._harness.checks import check
from pytest_flowbudget._kinds.steps.builder import LIMITS
from pytest_flowbudget._kinds.steps.cli_output import json_lines
from pytest_flowbudget._kinds.steps.context import StepContext
from pytest_flowbudget._kinds.steps.scenario import STEP_TYPES
from pytest_flowbudget._values.amounts import Amounts
from pytest_flowbudget._values.entries import amounts_of, spend_flaw, spend_json
from pytest_flowbudget._values.headers import NO_HEADER
from pytest_flowbudget._values.text import brief


@check("journal.order", ending=["success", "step_failed", "budget_exceeded"])
def test_the_journal_tells_the_run_in_order(kit: StepContext, ending: str) -> None:
    runs = []
    for last_type in STEP_TYPES:
        steps = [kit.step(type=step_type) for step_type in reversed(STEP_TYPES)]
        budget = kit.limit_between("any", steps) if ending == "budget_exceeded" else NO_HEADER
        steps += [kit.step(type=last_type, ok=ending != "step_failed"), kit.step()]
        runs.append(kit.run(budget, steps))
    kit.play(*runs, ends=ending)


@check("journal.no_new_verb", kind=LIMITS)
def test_no_entry_type_speaks_of_budget_or_spend(kit: StepContext, kind: str) -> None:
    steps = [kit.step()] * 12  # Through every fraction of the limit, at which some engines warn.
    run = kit.run(kit.limit_between(kind, steps[:10]), steps)
    runs = [run, run] if kind == "day" else [run]  # The second meets a day that is used up.
    kit.play(*runs, ends="budget_exceeded")


@check(
    "journal.older_writer",
    without={"first": [0], "middle": [1], "last": [4], "all": [0, 1, 2, 3, 4]},
)
def test_entries_with_no_spend_are_read_and_the_others_add_up(
    kit: StepContext, without: list[int]
) -> None:
    spends = [
        Amounts(1_000_000, 200_000, 6_000_000, 25),
        Amounts(50, 7, 255, 1300),
        Amounts(0, 0, 0, 19),
    ]
    spends += [spends[1]] * 2  # Two attempts of one step, which used the same.
    journal: list[dict[str, Any]] = []
    expected = Amounts()
    for index, spend in enumerate(spends):
        journal += [
            {"type": verb, "id": f"s{min(index, 3) + 1}"}
            for verb in ("step.spawned", "step.completed")
        ]
        if index not in without:
            journal[-1]["spend"], expected = spend_json(spend), expected.plus(spend)
    refusal = {"kind": "budget_exceeded", "totals": spend_json(expected), "limit": {"tokens": 0}}
    journal.append(
        {"type": "run.completed", "completionReason": "budget_exceeded", "refusal": refusal}
    )

    total = kit.call(kit.implementation.optional_member("total_spend"), copy.deepcopy(journal))

    if total is not None and not isinstance(total, Mapping):
        raise kit.implementation.mistake(
            f"total_spend returned a {type(total).__name__}. Return a spend object, as a dict."
        )
    lacking = ", ".join(str(index + 1) for index in without)
    kit.expect(
        total is not None and not spend_flaw(total) and amounts_of(total) == expected,
        "journal.older_writer",
        f"with no spend on attempt {lacking} of 5, total_spend gave {brief(total)}, "
        f"not {spend_json(expected)}, for:\n{json_lines(*journal).rstrip()}",
    )
