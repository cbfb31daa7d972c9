"""The rules that a journal's entries can be held to, for the kit and for the audit."""

import functools
import math
import numbers
import re
from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Any, NamedTuple

from pytest_flowbudget._values.amounts import Amounts, Limit, Span, show
from pytest_flowbudget._values.text import brief

SPEND_FIELDS = ("tokens_input", "tokens_output", "dollars", "wallclock_ms")
FIELDS_OF_DIMENSION = {
    "dollars": ("dollars",),
    "tokens": ("tokens_input", "tokens_output"),
    "wallclock": ("wallclock_ms",),
}
LIMIT_FIELD = {"dollars": "dollars", "tokens": "tokens", "wallclock": "wallclock_ms"}
ENDINGS = ("success", "step_failed", "budget_exceeded")
_LARGEST_AMOUNT = 1e30
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


class RefusalFlaw(NamedTuple):
    """`part` is shape, step, totals, limit or window. `claimed` is in the kit's units."""

    part: str
    message: str
    dimension: str = ""
    claimed: int = 0


def is_number(value: object) -> bool:
    return isinstance(value, numbers.Real | Decimal) and not isinstance(value, bool)


def is_amount(field: str, value: Any) -> bool:
    """As in JSON Schema, 12.0 is an integer."""
    if not is_number(value) or value != value or not 0 <= value < _LARGEST_AMOUNT:
        return False
    return field == "dollars" or value == math.floor(value)


def in_units(field: str, value: Any) -> int:
    """Rounding here is what ignores float noise below a microdollar."""
    return round(float(value) * 1_000_000) if field == "dollars" else int(value)


def show_field(field: str, amount: float) -> str:
    return show("dollars", amount) if field == "dollars" else f"{amount:,}"


def spend_flaw(spend: object) -> str | None:
    if not isinstance(spend, Mapping):
        return "has no spend" if spend is None else f"has the spend {brief(spend)}, not an object"
    for field in SPEND_FIELDS:
        if field not in spend:
            return f"has a spend with no {field}"
        if not is_amount(field, spend[field]):
            kind = "a number" if field == "dollars" else "an integer"
            return f"has {field} {brief(spend[field])}, which is not {kind}, zero or more"
    return None


def amounts_of(spend: Mapping[str, Any]) -> Amounts:
    return Amounts(*(in_units(field, spend[field]) for field in SPEND_FIELDS))


def is_right_cost(dollars: float, floor: int, ceiling: int) -> bool:
    """Anything from the floor to the ceiling, except zero for what has a cost."""
    noise = ceiling // 2**50  # Above a billion dollars, floats have no microdollars left.
    within = floor - noise <= round(dollars * 1_000_000) <= ceiling + noise
    return within and (dollars > 0 or ceiling == 0)


@functools.lru_cache(maxsize=256)
def is_new_verb(entry_type: str) -> bool:
    return any(word.lower() in ("budget", "spend") for word in _WORD.findall(entry_type))


def refusal_flaws(
    refusal: object, limit: Limit, totals: Span, steps: set[str | None]
) -> Iterator[RefusalFlaw]:
    """`steps` are those that it may name as having crossed."""
    if not isinstance(refusal, Mapping) or refusal.get("kind") != "budget_exceeded":
        wanted = "a refusal of kind budget_exceeded"
        yield RefusalFlaw("shape", f"run.completed needs {wanted}, but has {brief(refusal)}")
        return
    claimed_totals, claimed_limit = refusal.get("totals"), refusal.get("limit")
    if not isinstance(claimed_totals, Mapping) or not isinstance(claimed_limit, Mapping):
        yield RefusalFlaw("shape", "the refusal needs the objects totals and limit")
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
        yield RefusalFlaw("shape", problem)
    step = refusal.get("step")
    if step is not None and (not isinstance(step, str) or step not in steps):
        crosser = " or ".join(sorted(step or "an earlier run" for step in steps))
        yield RefusalFlaw("step", f"the refusal names {brief(step)}, but {crosser} crossed")


def _limit_flaws(claimed: Mapping[str, Any], limit: Limit) -> Iterator[RefusalFlaw]:
    for dimension, field in LIMIT_FIELD.items():
        value, amount = claimed.get(field), limit.amounts.get(dimension)
        if value is None:
            continue
        wanted = "none" if amount is None else show(dimension, amount)
        message = f"the refusal's limit.{field} is {brief(value)}, but the header has {wanted}"
        if amount is None or not is_amount(field, value):
            yield RefusalFlaw("shape", message)
        elif in_units(field, value) != amount:
            yield RefusalFlaw("limit", message, dimension, in_units(field, value))
    if claimed.get("window") not in (None, limit.window):
        window = brief(claimed["window"])
        yield RefusalFlaw("window", f"the refusal's window is {window}, not {limit.window!r}")


def _totals_flaws(claimed: Mapping[str, Any], totals: Span) -> Iterator[RefusalFlaw]:
    for field, least, most in zip(SPEND_FIELDS, totals.least, totals.most, strict=True):
        value = claimed.get(field)
        if value is None:
            continue
        message = f"the refusal's totals.{field} is {brief(value)}, not {show_field(field, least)}"
        if not is_amount(field, value):
            yield RefusalFlaw("shape", message)
        elif not least <= in_units(field, value) <= most:
            dimension = next(d for d, fields in FIELDS_OF_DIMENSION.items() if field in fields)
            whole = totals.least.of(dimension) - least + in_units(field, value)
            yield RefusalFlaw("totals", message, dimension, whole)
