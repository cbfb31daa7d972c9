"""A pattern of like calls under one limit: what the checks vary, and compare with each other."""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

from pytest_flowbudget._kinds.calls.limits import LimitKind
from pytest_flowbudget._kinds.calls.scenario import (
    CHEAP,
    Action,
    CallScenario,
    CallStep,
    Launch,
    PlannedReply,
    RequestShape,
    Restart,
    Send,
    number_text,
)

INPUT, OUTPUT = PlannedReply(input=1), PlannedReply(output=1)
MIXED = PlannedReply(input=0.5, output=0.5)
# Nine such calls are just over a quarter above the limit.
USUAL_FRACTION = 0.14
# A run goes on for so many replies. Smaller calls go on until they have billed as much.
USUAL_REPLIES, _MOST_REPLIES = 40, 200
# So that rounding to whole tokens never decides whether a total is above a threshold.
MARGIN = 1.05


@dataclass(frozen=True)
class CallPattern:
    """Replies are sized in calls: `input=1` bills `fraction` of the limit. An agent has no step."""

    name: str
    kind: LimitKind
    limit: Decimal
    fraction: float = USUAL_FRACTION
    replies: tuple[PlannedReply, ...] = (CHEAP,)
    api: str = ""
    model: str = ""
    vendor: str = ""
    step: CallStep | None = None
    # Its client's label, where there are several.
    client: str = ""
    # Calls that take turns with its own.
    other_steps: tuple[CallStep, ...] = ()
    # The subject is not known to go on for more replies than this.
    cap: int | None = None
    # For one that reserves: it sends no larger request than this, whatever the reply bills.
    largest_request: float = math.inf
    # Not where the subject sees only the text of a reply, or counts only its output or its calls.
    can_be_large: bool = True
    # It stops well short of its limit, as one that reserves much does.
    stops_short: bool = False
    # The least part of the bill that the subject can know of.
    visible: float = 1
    # How often the caller tries again after a refusal.
    more_tries: int = 1
    restart_after: int | None = None
    # The rest are as in a scenario.
    models: tuple[tuple[str, str], ...] = ()
    set_aside: tuple[RequestShape, ...] = ()
    always_calls_tools: bool = False

    @property
    def label(self) -> str:
        return f"{self.client}: {self.name}" if self.client else self.name

    @property
    def stop_threshold(self) -> float:
        return self.kind.stop_threshold / self.visible

    @property
    def max_replies(self) -> int:
        as_much = math.ceil(round(USUAL_REPLIES * USUAL_FRACTION / self.fraction, 6))
        return min(max(USUAL_REPLIES, as_much), self.cap or _MOST_REPLIES)

    def but(self, what: str = "", **changes: Any) -> CallPattern:
        changes.setdefault("name", f"{self.name}, {what}" if what else self.name)
        return replace(self, **changes)

    def replying(self, what: str = "", **changes: Any) -> CallPattern:
        return self.but(what, replies=tuple(replace(each, **changes) for each in self.replies))

    def calling(self, what: str = "", **changes: Any) -> CallPattern:
        assert self.step
        return self.but(what, step=replace(self.step, **changes))

    def sized(self, fraction: float) -> CallPattern:
        """An agent's requests cannot grow, so for replies that must fit them the limit shrinks."""
        fraction, limit = self.kind.with_calls_of(round(fraction, 6), self.limit)
        if not self.step and self.replies[0].fits and fraction > self.fraction:
            limit = self.kind.rounded(limit * Decimal(str(self.fraction / fraction)))
        return replace(self, fraction=fraction, limit=limit)

    def reaching(self, threshold: float) -> CallPattern:
        """With calls large enough to pass the threshold before the last one."""
        if (self.max_replies - 1) * self.fraction >= threshold * MARGIN:
            return self
        return self.sized(threshold * MARGIN / max(min(self.max_replies, USUAL_REPLIES) - 1, 1))

    def scenario(self, pause_above: float | None = None) -> CallScenario:
        replies = tuple(planned.times(self.fraction) for planned in self.replies)
        return CallScenario(
            self.kind,
            number_text(self.limit),
            self.limit,
            replies,
            self.max_replies,
            self._actions(),
            self.models,
            self.set_aside,
            self.always_calls_tools,
            self._pauses(replies, pause_above or self.stop_threshold),
        )

    def send(self) -> Send:
        """The requests are as large as their bills."""
        largest_reply = max(planned.all_input + planned.output for planned in self.replies)
        size, steps = min(self.fraction, self.largest_request / max(largest_reply, 1)), []
        prompt = round(size * max(planned.all_input for planned in self.replies), 6)
        output = round(size * max(planned.output for planned in self.replies), 6)
        for step in filter(None, [*self.other_steps, self.step]):
            max_output = None if step.max_output is None else output
            steps.append(replace(step, prompt=prompt, max_output=max_output))
        return Send(tuple(steps), more_tries=self.more_tries)

    def _actions(self) -> tuple[Action, ...]:
        if self.restart_after is None:
            return (Launch(), self.send()) if self.step else (Launch(),)
        if not self.step:
            return Launch(self.restart_after), Restart()
        return Launch(), replace(self.send(), times=self.restart_after + 1), Restart(), self.send()

    def _pauses(self, replies: tuple[PlannedReply, ...], above: float) -> tuple[int, ...]:
        """The pause that would confirm a leak, if a right subject has stopped before it comes."""
        if not self.step:
            return ()
        if self.restart_after:
            return (self.restart_after,)
        planned = itertools.islice(itertools.cycle(replies), 4 * self.max_replies)
        totals = [0, *itertools.accumulate(each.all_input + each.output for each in planned)]
        first = next((n for n, total in enumerate(totals) if round(total, 4) > above), 0)
        is_past_the_stop = first and round(totals[first - 1], 4) >= 1
        together = self.step.together
        return (math.ceil(first / together) * together,) if is_past_the_stop else ()
