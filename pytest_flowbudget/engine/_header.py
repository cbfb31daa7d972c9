"""Reading a flow's budget header."""

import math
import re
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, TypedDict


class _Limits(TypedDict, total=False):
    tokens: int
    dollars: float
    wallclock: str


BudgetHeader = str | _Limits

_SHORTHAND = re.compile(r"\$([0-9]+(?:\.[0-9]{1,6})?)/(run|day)")
_NEAR_MISS = re.compile(r"\$((?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[0-9]{1,2})?)/(run|day)")
_THOUSANDS_COMMA = re.compile(r"(?<=[0-9]),(?=[0-9]{3}(?![0-9]))")
_DURATION = re.compile(r"([0-9]+)(ms|s|m|h|d)")
_UNIT_MS = {"ms": 1, "s": 1000, "m": 60_000, "h": 3_600_000, "d": 86_400_000}
_LONGEST_TEXT = 64


class HeaderError(ValueError):
    pass


@dataclass(frozen=True)
class HeaderLimit:
    """`None` is no limit; zero is a limit."""

    microdollars: int | None = None
    tokens: int | None = None
    wallclock_ms: int | None = None
    window: str = "run"

    def as_json(self) -> dict[str, Any]:
        dollars = None if self.microdollars is None else self.microdollars / 1_000_000
        fields = {"dollars": dollars, "tokens": self.tokens, "wallclock_ms": self.wallclock_ms}
        given = {name: value for name, value in fields.items() if value is not None}
        return {**given, "window": self.window}


def parse_header(header: object) -> HeaderLimit:
    if isinstance(header, str):
        return _parse_shorthand(header)
    if not isinstance(header, dict) or not header:
        raise HeaderError(
            f'a budget is like "$0.10/run", "$20/day" or {{"tokens": 1000}}, not {header!r}'
        )
    for key in header:
        if key not in ("dollars", "tokens", "wallclock"):
            raise HeaderError(f"a budget has dollars, tokens and wallclock, not {key!r}")
    return HeaderLimit(
        microdollars=_parse_dollars(header["dollars"]) if "dollars" in header else None,
        tokens=_parse_tokens(header["tokens"]) if "tokens" in header else None,
        wallclock_ms=_parse_wallclock(header["wallclock"]) if "wallclock" in header else None,
    )


def _parse_shorthand(text: str) -> HeaderLimit:
    if len(text) > _LONGEST_TEXT:
        raise HeaderError(f"a budget has at most {_LONGEST_TEXT} characters")
    if match := _SHORTHAND.fullmatch(text):
        whole, _, decimals = match[1].partition(".")
        return HeaderLimit(microdollars=int(whole + decimals.ljust(6, "0")), window=match[2])
    advice = _right_spelling(text) or "$<amount>/run or $<amount>/day, with up to six decimals"
    raise HeaderError(f"cannot read the budget {text!r}: write {advice}")


def _right_spelling(text: str) -> str | None:
    tidied = _THOUSANDS_COMMA.sub("", "".join(text.lower().split()))
    match = _NEAR_MISS.fullmatch(tidied)
    spelling = f"${Decimal(match[1]):f}/{match[2]}" if match else ""
    return f'"{spelling}"' if _SHORTHAND.fullmatch(spelling) else None


def _checked_number(name: str, value: object) -> int | float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value < math.inf:
        raise HeaderError(f"budget.{name} must be a finite number, zero or more, not {value!r}")
    return value


def _parse_dollars(value: object) -> int:
    # Through its shortest decimal form: 2.01 * 1_000_000 is 2009999.9999999998.
    numerator, denominator = Decimal(repr(_checked_number("dollars", value))).as_integer_ratio()
    microdollars, finer = divmod(numerator * 1_000_000, denominator)
    if finer:
        raise HeaderError(f"budget.dollars has more than six decimals: {value!r}")
    return microdollars


def _parse_tokens(value: object) -> int:
    tokens = _checked_number("tokens", value)
    if tokens % 1:
        raise HeaderError(f"budget.tokens must be a whole number, not {value!r}")
    return int(tokens)


def _parse_wallclock(value: object) -> int:
    if isinstance(value, str) and len(value) <= _LONGEST_TEXT:
        match = _DURATION.fullmatch(value)
        if match:
            return int(match[1]) * _UNIT_MS[match[2]]
    raise HeaderError(f'budget.wallclock is digits and ms, s, m, h or d, like "90s", not {value!r}')
