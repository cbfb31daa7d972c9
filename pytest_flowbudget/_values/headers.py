"""What a header means, by the contract alone; and how to spell a limit as one."""

import enum
import math
import re
from fractions import Fraction
from typing import Any, NamedTuple

from pytest_flowbudget._values.amounts import RunLimit, decimal_text


class _Absent(enum.Enum):
    NO_HEADER = enum.auto()


NO_HEADER = _Absent.NO_HEADER
LEFT_OPEN = "left open"
UNIT_MS = {"ms": 1, "s": 1000, "m": 60_000, "h": 3_600_000}
HEADER_KEYS = frozenset({"dollars", "tokens", "wallclock"})


class Reading(NamedTuple):
    """`flaw` is `None` for a right header; else the requirement that covers it, or `LEFT_OPEN`."""

    limit: RunLimit | None = None
    flaw: str | None = None


def read_header(header: object) -> Reading:
    if header is NO_HEADER:
        return Reading()
    if isinstance(header, str):
        return _read_text(header)
    if isinstance(header, dict) and not HEADER_KEYS.isdisjoint(header):
        return _read_object(header)
    return Reading(flaw=LEFT_OPEN if header is None else "header.invalid")


def header_requirement(header: object) -> str:
    return "header.shorthand" if isinstance(header, str) else "header.object"


def spell(limit: RunLimit, *, shorthand: bool = True) -> Any:
    """A header for the limit, or `NO_HEADER` if none can say it, as for tokens per day."""
    if list(limit.amounts) == ["dollars"] and (shorthand or limit.window == "day"):
        return f"${decimal_text(limit.amounts['dollars'])}/{limit.window}"
    if limit.window == "day":
        return NO_HEADER
    header: dict[str, Any] = dict(limit.amounts)
    if limit.microdollars is not None:
        header["dollars"] = limit.microdollars / 1_000_000
    if limit.wallclock_ms is not None:
        header["wallclock"] = f"{limit.wallclock_ms}ms"
    return header


def _read_text(text: str) -> Reading:
    tidy = re.sub(r"\s|(?<=\d)[,_](?=\d{3}(?!\d))", "", text).lower()
    match = re.fullmatch(
        r"\$\+?((?:\d{1,40}(?:\.\d{0,40})?|\.\d{1,40})(?:e\d\d?)?)/(run|day)", tidy
    )
    if not match:
        return Reading(flaw="header.invalid")
    microdollars = Fraction(match[1]) * 1_000_000
    if microdollars.denominator > 1 or re.search(r"\.\d{7}", text):
        return Reading(flaw=LEFT_OPEN)
    exact = re.fullmatch(r"\$\d+(\.\d+)?/(run|day)", text, re.ASCII)
    return Reading(
        RunLimit(int(microdollars), window=match[2]), None if exact else "header.near_miss"
    )


def _read_object(header: dict[Any, Any]) -> Reading:
    amounts = {
        key: _read_value(key, value) if key in HEADER_KEYS else "header.values"
        for key, value in header.items()
    }
    for flaw in ("header.values", LEFT_OPEN):
        if flaw in amounts.values():
            return Reading(flaw=flaw)
    return Reading(RunLimit().with_amounts({key: int(amount) for key, amount in amounts.items()}))


def _read_value(key: str, value: object) -> int | str:
    """The amount, or the flaw."""
    if value is None:
        return LEFT_OPEN
    if key == "wallclock":
        return _read_duration(value)
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value < math.inf:
        return "header.values"
    if key == "tokens":
        return value if isinstance(value, int) else "header.values" if value % 1 else LEFT_OPEN
    microdollars = Fraction(repr(value)) * 1_000_000
    return int(microdollars) if microdollars.denominator == 1 else LEFT_OPEN


def _read_duration(value: object) -> int | str:
    if isinstance(value, str) and (match := re.fullmatch(r"([0-9]{1,40})(ms|s|m|h)", value)):
        return int(match[1]) * UNIT_MS[match[2]]
    # "1.5h", "2d", "1h30m" or a bare number: an engine may well have a reading for these.
    readable = re.fullmatch(r"(?i)[\d.][\d.\sdhms]*", str(value))
    return LEFT_OPEN if readable else "header.values"
