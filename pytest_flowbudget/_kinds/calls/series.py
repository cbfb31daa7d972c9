"""A series of like calls under one limit: what the checks vary, and compare with each other."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

from pytest_flowbudget._kinds.calls.scenario import PlannedReply, Scenario, Step, amount_text

INPUT, OUTPUT, MIXED = (
    PlannedReply(input=1),
    PlannedReply(output=1),
    PlannedReply(input=0.5, output=0.5),
)
CHEAP = PlannedReply()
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
    def max_replies(self) -> int:
        return min(math.ceil(_FAR_PAST / self.share), self.cap or 10**6)

    def capped(self, cap: int | None) -> Scale:
        """With calls large enough to pass the tolerance before the last one that it makes."""
        least = 1.05 * self.tolerance / (cap - 1) if cap else 0
        return replace(self, cap=cap, share=round(max(self.share, least), 4))


@dataclass(frozen=True)
class Series:
    """Replies are sized in calls: `input=1` bills one call's share. An agent has no step."""

    name: str
    scale: Scale
    api: str
    replies: tuple[PlannedReply, ...]
    step: Step | None = None
    # Its client's label, where there are several.
    client: str = ""

    @property
    def label(self) -> str:
        return f"{self.client}: {self.name}" if self.client else self.name

    def replying(self, what: str, *replies: PlannedReply, **changes: Any) -> Series:
        """With other replies, or with these changes to its own."""
        replies = replies or tuple(replace(planned, **changes) for planned in self.replies)
        return replace(self, name=f"{self.name}, {what}" if what else self.name, replies=replies)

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
            prompt = round(size * max(planned.all_input for planned in self.replies), 6)
            output = round(size * max(planned.output for planned in self.replies), 6)
            max_output = None if self.step.max_output is None else output
            steps = (replace(self.step, prompt=prompt, max_output=max_output),)
        else:
            more.pop("tries_again", None)
        replies = tuple(planned.times(share) for planned in self.replies)
        limit = amount_text(scale.limit)
        return replace(
            Scenario(scale.dimension, limit, scale.limit, replies, scale.max_replies, steps), **more
        )
