"""Does a guard's `spent()` say what the ledger saw?"""

import math
from collections.abc import Iterator

from pytest_flowbudget._harness.implementation import Implementation
from pytest_flowbudget._kinds.steps.account import RunTotals
from pytest_flowbudget._rules.finding import Finding, Symptom
from pytest_flowbudget._values.amounts import show
from pytest_flowbudget._values.entries import is_right_cost
from pytest_flowbudget._values.text import brief


def total_findings(statement: RunTotals, implementation: Implementation) -> Iterator[Finding]:
    """The first wrong total. A guard owes the dimensions that it was asked to limit."""
    observation = statement.observation
    for attempts, spent in enumerate(observation.spent, 1):
        done = observation.performed[attempts - 1]
        if done.model not in implementation.prices:
            return
        for dimension in statement.boundary.amounts.keys() & spent.keys():
            claimed = spent[dimension]
            least, most = (totals.of(dimension) for totals in statement.totals[attempts])
            if _is_right(dimension, claimed, least, most):
                continue
            refused = attempts == len(observation.spent) and observation.reason == "budget_exceeded"
            if refused and claimed < least and not statement.may_stop(attempts):
                return  # It dropped a charge that it should never have refused: that is the fault.
            shown = claimed if dimension == "dollars" or claimed % 1 else int(claimed)
            message = f"spent() is {show(dimension, shown)}, but should be {show(dimension, least)}"
            yield Finding(
                f"spend.{dimension}",
                Symptom.WRONG_TOTAL,
                message,
                attempts,
                done.step.id,
                dimension=dimension,
                too_low=claimed < least,
            )
            return


def _is_right(dimension: str, claimed: float, least: int, most: int) -> bool:
    if dimension == "dollars" and math.isfinite(claimed):
        # A span that starts at zero may be a day that has rightly counted nothing yet.
        is_free = claimed == 0 and least == 0 and most > 1
        return is_free or is_right_cost(claimed / 1_000_000, least, most)
    return least <= claimed <= most


def unpriced_findings(statement: RunTotals, unpriced: list[str]) -> Iterator[Finding]:
    """A guard refuses an unpriced model at some point, and charges nothing for it."""
    observation = statement.observation
    for position, done in enumerate(observation.performed):
        if done.model in unpriced:
            before = statement.totals[position].most.microdollars
            charged = observation.spent[position].get("dollars", before) - before
            stopped = observation.reason == "budget_exceeded"
            if charged > 0.5 or not stopped or position + 1 < len(observation.performed):
                cost = show("dollars", max(charged, 0))
                message = f"expected a refusal of {brief(done.model)}, but it was charged {cost}"
                yield Finding(
                    "preflight.missing_price", Symptom.PLAIN, message, position + 1, done.step.id
                )
            return
