"""A snapshot of requests: a line of JSON for each, in an order that does not depend on arrival.

The provider cannot tell requests that an application sends together from ones that it sends in
turn, since a quick reply ends one before the next arrives. So no order is ever stored.
"""

import json
import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any, NamedTuple

from pytest_flowbudget._values.entries import is_number

Line = dict[str, Any]
HEADING = "flowbudget journal, format "
FORMAT = 3
# Format 2 had only the model, the status and the spend, from an estimate that has since changed.
_FORMATS = (2, FORMAT)
_MEMBERS = ("model", "caller", "spend", "input", "options", "output_price")
_EXPONENT = re.compile(r'(?<="dollars": )[\d.]+e-\d+')


class Snapshot(NamedTuple):
    lines: list[Line]
    per_month: float | None = None
    format: int = FORMAT

    @property
    def dollars(self) -> float:
        return round(float(sum(figure(line, "dollars") for line in self.lines)), 12)

    def __str__(self) -> str:
        settings = [{"per_month": self.per_month}] if self.per_month is not None else []
        lines = (json.dumps(line, default=repr) for line in [*settings, *self.lines])
        text = "\n".join([f"{HEADING}{self.format}", *lines])
        return _EXPONENT.sub(lambda number: f"{Decimal(number[0]):f}", text)


def is_of_requests(text: str) -> bool:
    return bool(re.match(rf"\s*{HEADING}(?!1\b)\d", text))


def read_snapshot(text: str) -> Snapshot:
    """Raises `ValueError` for one that was damaged, or that a later release wrote."""
    heading, *rest = (line.strip() for line in text.splitlines() if line.strip())
    if heading not in (f"{HEADING}{known}" for known in _FORMATS):
        raise ValueError(f"this release does not know {heading[:40]!r}")
    try:
        lines = [json.loads(line) for line in rest]
    except (ValueError, RecursionError):
        raise ValueError("one of its lines is not JSON") from None
    if not all(map(_is_sound, lines)):
        raise ValueError("one of its lines is not a request")
    per_month = lines.pop(0)["per_month"] if lines and "per_month" in lines[0] else None
    return Snapshot(lines, per_month, int(heading.removeprefix(HEADING)))


def line_of(entry: Mapping[str, Any]) -> Line:
    spend = getattr(entry, "order_independent_spend", entry["spend"])
    line = {name: entry[name] for name in _MEMBERS if entry.get(name)}
    line["spend"] = {name: value for name, value in spend.items() if name != "wallclock_ms"}
    return line | {"status": "failed"} if entry["status"] == "failed" else line


def as_in_format_2(line: Line) -> Line:
    return {name: line[name] for name in ("model", "status", "spend") if name in line}


def figure(line: Line, name: str) -> Any:
    """Zero for one that is left out, or that the test masks."""
    return line.get("spend", {}).get(name, 0)


def rank(line: Line) -> tuple[int, str]:
    """Smallest input first, which is the order of a conversation."""
    return figure(line, "tokens_input"), json.dumps(line, default=repr)


def _is_sound(line: object) -> bool:
    if not isinstance(line, dict):
        return False
    spend, parts, options = (line.get(name, {}) for name in ("spend", "input", "options"))
    if not all(isinstance(each, dict) for each in (spend, parts, options)):
        return False
    prices = (line.get(name, 0) for name in ("output_price", "per_month"))
    numbers = (*spend.values(), *parts.values(), *prices)
    return all(is_number(number) and 0 <= number < 1e30 for number in numbers)
