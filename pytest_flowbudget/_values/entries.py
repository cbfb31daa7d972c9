"""The fields of a journal's entries, and how their numbers are read."""

import functools
import math
import numbers
import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from pytest_flowbudget._values.amounts import Amounts, show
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
# The first two only save time.
_NUMBERS = (int, float, numbers.Real, Decimal)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


def is_number(value: object) -> bool:
    return isinstance(value, _NUMBERS) and not isinstance(value, bool)


def is_amount(field: str, value: Any) -> bool:
    """As in JSON Schema, 12.0 is an integer."""
    if type(value) is int:
        return 0 <= value < _LARGEST_AMOUNT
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


def spend_json(amounts: Amounts) -> dict[str, Any]:
    return dict(zip(SPEND_FIELDS, amounts, strict=True)) | {"dollars": amounts.microdollars / 1e6}
