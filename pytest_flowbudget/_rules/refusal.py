"""Does a refusal give the limit, the totals and the step that crossed?"""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from pytest_flowbudget._rules.finding import Finding, Part, Symptom
from pytest_flowbudget._values.amounts import CostRange, RunLimit, show
from pytest_flowbudget._values.entries import (
    FIELDS_OF_DIMENSION,
    LIMIT_FIELD,
    SPEND_FIELDS,
    in_units,
    is_amount,
    show_field,
)
from pytest_flowbudget._values.text import brief


def _wrong(part: Part, message: str, dimension: str = "", claimed: int = 0) -> Finding:
    symptom = Symptom.WRONG_REFUSAL
    return Finding(
        "gate.refusal", symptom, message, part=part, dimension=dimension, claimed=claimed
    )


def refusal_findings(
    refusal: object, limit: RunLimit, totals: CostRange, steps: Collection[str | None]
) -> Iterator[Finding]:
    """`steps` are those that it may name as having crossed."""
    if not isinstance(refusal, Mapping) or refusal.get("kind") != "budget_exceeded":
        wanted = "a refusal of kind budget_exceeded"
        yield _wrong(Part.SHAPE, f"run.completed needs {wanted}, but has {brief(refusal)}")
        return
    claimed_totals, claimed_limit = refusal.get("totals"), refusal.get("limit")
    if not isinstance(claimed_totals, Mapping) or not isinstance(claimed_limit, Mapping):
        yield _wrong(Part.SHAPE, "the refusal needs the objects totals and limit")
        return
    yield from _limit_flaws(claimed_limit, limit)
    yield from _totals_flaws(claimed_totals, totals)
    crossed = limit.crossed_by(totals.most)
    if not any(
        claimed_limit.get(LIMIT_FIELD[dimension]) is not None
        and all(claimed_totals.get(field) is not None for field in FIELDS_OF_DIMENSION[dimension])
        for dimension in crossed
    ):
        problem = f"the refusal's totals and limit must both give {' or '.join(crossed)}"
        yield _wrong(Part.SHAPE, problem)
    step = refusal.get("step")
    if step is not None and (not isinstance(step, str) or step not in steps):
        crosser = " or ".join(sorted(step or "an earlier run" for step in steps))
        yield _wrong(Part.STEP, f"the refusal names {brief(step)}, but {crosser} crossed")


def _limit_flaws(claimed: Mapping[str, Any], limit: RunLimit) -> Iterator[Finding]:
    for dimension, field in LIMIT_FIELD.items():
        value, amount = claimed.get(field), limit.amounts.get(dimension)
        if value is None:
            continue
        is_readable = amount is not None and is_amount(field, value)
        if is_readable and in_units(field, value) == amount:
            continue
        wanted = "none" if amount is None else show(dimension, amount)
        message = f"the refusal's limit.{field} is {brief(value)}, but the header has {wanted}"
        if not is_readable:
            yield _wrong(Part.SHAPE, message)
        else:
            yield _wrong(Part.LIMIT, message, dimension, in_units(field, value))
    if claimed.get("window") not in (None, limit.window):
        window = brief(claimed["window"])
        yield _wrong(Part.WINDOW, f"the refusal's window is {window}, not {limit.window!r}")


def _totals_flaws(claimed: Mapping[str, Any], totals: CostRange) -> Iterator[Finding]:
    for field, least, most in zip(SPEND_FIELDS, totals.least, totals.most, strict=True):
        value = claimed.get(field)
        if value is None or is_amount(field, value) and least <= in_units(field, value) <= most:
            continue
        message = f"the refusal's totals.{field} is {brief(value)}, not {show_field(field, least)}"
        if not is_amount(field, value):
            yield _wrong(Part.SHAPE, message)
        else:
            dimension = next(d for d, fields in FIELDS_OF_DIMENSION.items() if field in fields)
            whole = totals.least.of(dimension) - least + in_units(field, value)
            yield _wrong(Part.TOTALS, message, dimension, whole)
