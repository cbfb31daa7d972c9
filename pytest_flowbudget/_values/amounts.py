"""Amounts and limits, in whole microdollars, tokens and milliseconds."""

from __future__ import annotations

import functools
import operator
from collections.abc import Iterable
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import NamedTuple

DIMENSIONS = ("dollars", "tokens", "wallclock")
# The contract has no limit on input or output alone, but the flows project's journals do.
_INDEX = {"input tokens": 0, "output tokens": 1, "dollars": 2, "wallclock": 3}


class Amounts(NamedTuple):
    tokens_input: int = 0
    tokens_output: int = 0
    microdollars: int = 0
    wallclock_ms: int = 0

    def plus(self, other: Amounts) -> Amounts:
        return Amounts(
            self[0] + other[0], self[1] + other[1], self[2] + other[2], self[3] + other[3]
        )

    def minus(self, other: Amounts) -> Amounts:
        return Amounts(*map(operator.sub, self, other))

    def of(self, dimension: str) -> int:
        if dimension == "tokens":
            return self.tokens_input + self.tokens_output
        return self[_INDEX[dimension]]


def total_of(amounts: Iterable[Amounts]) -> Amounts:
    return functools.reduce(Amounts.plus, amounts, Amounts())


class CostRange(NamedTuple):
    """What a right implementation may have counted: the contract leaves some of it open."""

    least: Amounts = Amounts()
    most: Amounts = Amounts()

    def plus(self, other: CostRange) -> CostRange:
        return CostRange(self.least.plus(other.least), self.most.plus(other.most))

    def down_to_zero(self) -> CostRange:
        return CostRange(Amounts(), self.most)

    def or_else(self, other: CostRange) -> CostRange:
        return CostRange(
            Amounts(*map(min, self.least, other.least)), Amounts(*map(max, self.most, other.most))
        )


@dataclass(frozen=True)
class RunLimit:
    microdollars: int | None = None
    tokens: int | None = None
    wallclock_ms: int | None = None
    window: str = "run"

    _wire_members = ("dollars", "tokens", "wallclock_ms", "window")

    @property
    def dollars(self) -> Decimal | None:
        return None if self.microdollars is None else Decimal(decimal_text(self.microdollars))

    @property
    def amounts(self) -> dict[str, int]:
        """By dimension, those that are limited."""
        values = zip(DIMENSIONS, (self.microdollars, self.tokens, self.wallclock_ms), strict=True)
        return {dimension: value for dimension, value in values if value is not None}

    def with_amounts(self, amounts: dict[str, int]) -> RunLimit:
        """These amounts and no others, over the same window."""
        return RunLimit(
            amounts.get("dollars"), amounts.get("tokens"), amounts.get("wallclock"), self.window
        )

    def moved(self, by: dict[str, int]) -> RunLimit:
        return self.with_amounts({d: value + by.get(d, 0) for d, value in self.amounts.items()})

    def per(self, window: str) -> RunLimit:
        return replace(self, window=window)

    def __or__(self, other: RunLimit) -> RunLimit:
        return self.with_amounts(self.amounts | other.amounts)

    def crossed_by(self, totals: Amounts) -> list[str]:
        """A total equal to its limit has not crossed it."""
        return [d for d, value in self.amounts.items() if totals.of(d) > value]


def decimal_text(microdollars: int) -> str:
    """The shortest spelling that has cents: 0.10, 0.018, 20."""
    whole, fraction = divmod(microdollars, 1_000_000)
    return f"{whole}.{f'{fraction:06}'.rstrip('0'):0<2}" if fraction else str(whole)


def show(dimension: str, amount: float) -> str:
    if dimension == "dollars":
        return f"${amount / 1e6:,.6f}"
    return f"{amount:,} {'ms' if dimension == 'wallclock' else dimension}"
