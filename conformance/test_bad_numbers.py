"""Limits and counts that make no sense. Any exception, from any call, is a rejection."""

import math
from dataclasses import replace
from decimal import Decimal
from types import SimpleNamespace
from typing import Any

from pytest_flowbudget._harness.checks import check
from pytest_flowbudget._kinds.guard.context import GuardContext
from pytest_flowbudget._kinds.guard.driver import GuardUsage
from pytest_flowbudget._kinds.steps.builder import LIMITS
from pytest_flowbudget._values.entries import LIMIT_FIELD

BAD_LIMITS = {"negative": -1, "nan": math.nan, "infinite": math.inf}
BAD_COUNTS = {"negative": -10_000, "slightly_negative": -100, "nan": math.nan}
FIELDS = ("tokens_input", "tokens_output")


@check("gate.bad_limit", kind=LIMITS, amount=BAD_LIMITS)
def test_a_senseless_limit_is_rejected(kit: GuardContext, kind: str, amount: float) -> None:
    steps, dimension = [kit.step()] * 4, kit.dimension(kind)
    kit.require(kind)
    tight, usages = kit.limit_between(kind, steps[:1]), list(map(kit.usage, steps))
    given: Any = Decimal(amount) if dimension == "dollars" else amount
    amounts = dict.fromkeys(LIMIT_FIELD.values()) | {LIMIT_FIELD[dimension]: given}
    bad = SimpleNamespace(**amounts, window=tight.window, _wire_members=tight._wire_members)

    let_through = len(kit.charge_each(bad, usages))

    # If it does not stop under a tight limit either, that is for other checks to name.
    holds = let_through <= 1 or len(kit.charge_each(tight, usages)) > 1
    problem = f"a limit of {given} {dimension} a {tight.window} was accepted, and let "
    kit.expect(
        holds, "gate.bad_limit", f"{problem}{let_through} of {len(steps)} paid steps through"
    )


@check("spend.bad_count", kind=["dollars", "tokens", "day"], count=BAD_COUNTS)
def test_a_senseless_count_is_no_refund(kit: GuardContext, kind: str, count: float) -> None:
    kit.require(kind)
    paid, nothing = kit.usage(kit.step()), kit.usage(kit.step(0, 0))
    count *= kit.subject.token_step
    if kit.dimension(kind) == "dollars" and not kit.supports("pricing"):
        cost = Decimal(count) * kit.subject.prices.prices[paid.model][0] / 1_000_000
        _expect_no_refund(kit, kind, replace(paid, dollars=cost), nothing, f"dollars={cost}")
        return
    for field in FIELDS:
        # Beside a right count, a negative one must not be a discount either.
        for rest in (nothing, paid):
            changes: list[dict[str, Any]] = [{field: count}, {field: 0}]
            bad, ignored = (replace(rest, **change) for change in changes)
            counts = f"tokens_input={bad.tokens_input}, tokens_output={bad.tokens_output}"
            _expect_no_refund(kit, kind, bad, ignored, counts)


def _expect_no_refund(
    kit: GuardContext, kind: str, bad: GuardUsage, ignored: GuardUsage, counts: str
) -> None:
    """Two paid steps, the bad charge, then more. `ignored` has the bad field left out."""
    paid, dimension = kit.usage(kit.step()), kit.dimension(kind)
    limit = kit.limit_between(kind, [kit.step()] * 6)
    totals = kit.charge_each(limit, [paid, paid, bad, *[paid] * 7], may_reject=bad)
    went_on = len(totals) - 3
    if went_on <= 1:  # It has refused ever since.
        kit.observed()
        return
    without = kit.charge_each(limit, [paid] * 9)
    kit.expect(
        went_on <= len(without) - 2,
        "spend.bad_count",
        f"after a charge of {counts}, {went_on} more steps ran, not {len(without) - 2}",
    )
    before, after = (each.get(dimension) for each in totals[1:3])
    if before is not None and after is not None and after != before:
        due = kit.charge_each(limit, [paid, paid, ignored])[-1].get(dimension, before)
        problem = f"a charge of {counts} took spent() from {before:g} to {after:g} {dimension}"
        kit.expect(after >= due or not due >= before, "spend.bad_count", problem)
