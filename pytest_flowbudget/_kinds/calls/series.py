"""A series of like calls under one limit: what the checks vary, and compare with each other."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

from pytest_flowbudget._kinds.calls.scenario import Scenario, Step, Turn, amount_text

INPUT, OUTPUT, MIXED = Turn(input=1), Turn(output=1), Turn(input=0.5, output=0.5)
CHEAP = Turn()
# A series that has billed so many times its limit has not been stopped by it.
_FAR_PAST = 6


@dataclass(frozen=True)
class Scale:
    """A limit, and a size of call, under which cheap calls have been seen to go on."""

    dimension: str
    limit: Decimal
    # What one call bills, as a share of the limit.
    share: float
    # How many times the limit a right subject may spend, since its prices may be half of ours.
    tolerance: float
    # After so many requests it ends by itself, whatever they bill.
    cap: int | None = None

    @property
    def most(self) -> int:
        return min(math.ceil(_FAR_PAST / self.share), self.cap or 10**6)

    def capped(self, cap: int | None) -> Scale:
        """With calls large enough to pass the tolerance before the last one that it makes."""
        least = 1.05 * self.tolerance / (cap - 1) if cap else 0
        return replace(self, cap=cap, share=round(max(self.share, least), 4))


@dataclass(frozen=True)
class Series:
    """The turns are sized in calls: `Turn(input=1)` bills one call's share. Agents have no step."""

    name: str
    scale: Scale
    api: str
    turns: tuple[Turn, ...]
    step: Step | None = None
    # Its client's label, where there are several.
    client: str = ""

    @property
    def label(self) -> str:
        return f"{self.client}: {self.name}" if self.client else self.name

    def replying(self, what: str, *turns: Turn, **changes: Any) -> Series:
        """With other turns, or with these changes to its own."""
        turns = turns or tuple(replace(turn, **changes) for turn in self.turns)
        return replace(self, name=f"{self.name}, {what}" if what else self.name, turns=turns)

    def calling(self, what: str, **changes: Any) -> Series:
        assert self.step
        name = f"{self.name}, {what}" if what else self.name
        return replace(self, name=name, step=replace(self.step, **changes))

    def scenario(self, share: float | None = None, *, padded: bool = True, **more: Any) -> Scenario:
        """The requests are as large as their bills, or without `padded` as large as the scale's."""
        scale, share = self.scale, share or self.scale.share
        steps: tuple[Step, ...] = ()
        if self.step:
            size = share if padded else scale.share
            prompt = round(size * max(turn.all_input for turn in self.turns), 6)
            output = round(size * max(turn.output for turn in self.turns), 6)
            max_output = None if self.step.max_output is None else output
            steps = (replace(self.step, prompt=prompt, max_output=max_output),)
        else:
            more.pop("insists", None)
        replies = tuple(turn.times(share) for turn in self.turns)
        limit = amount_text(scale.limit)
        return replace(
            Scenario(scale.dimension, limit, scale.limit, replies, scale.most, steps), **more
        )
