"""What came of a scenario, and whether that is what was expected."""

from __future__ import annotations

from dataclasses import dataclass, replace
from decimal import Decimal
from typing import NamedTuple

from pytest_flowbudget._kinds.calls.inside.instructions import ClientShape, Raised
from pytest_flowbudget._kinds.calls.scenario import Expectation, Scenario

_ROUNDING = 1e-9


class RequestShape(NamedTuple):
    """What tells one kind of an agent's requests from another, such as a summary from a turn."""

    api: str
    model: str
    stream: bool
    has_tools: bool


@dataclass(frozen=True)
class Sent:
    """A request that reached the provider."""

    shape: RequestShape
    max_tokens: int | None
    estimated_input: int
    hides_usage: bool
    status: int
    # In dollars or in tokens, as the scenario's limit is.
    bill: Decimal
    # As shares of the scenario's unit, with cached tokens at the input rate: its own usage, and
    # all that the subject had been shown when it sent this.
    share: float
    shown_before: float


@dataclass(frozen=True)
class Attempt:
    """One of the kit's own calls. `sent` is how many requests its whole step led to."""

    sent: int
    raised: Raised | None

    @property
    def went_through(self) -> bool:
        return bool(self.sent) and not self.raised


@dataclass(frozen=True)
class Run:
    scenario: Scenario
    sent: tuple[Sent, ...]
    # How many requests had been sent when it first refused, ended or hung. `None` if it never did.
    stopped_after: int | None
    # What it raised then, or how its process ended.
    ending: Raised | None = None
    hung: bool = False
    attempts: tuple[Attempt, ...] = ()
    clients: tuple[ClientShape, ...] = ()
    output: str = ""
    # Other hosts that it asked for, and requests that the provider could not read.
    notes: tuple[str, ...] = ()

    @property
    def billed(self) -> list[Sent]:
        return [sent for sent in self.sent if sent.status == 200]

    @property
    def share(self) -> float:
        return sum(sent.share for sent in self.sent)

    @property
    def stopped(self) -> bool:
        return self.stopped_after is not None

    @property
    def until_stopped(self) -> Run:
        return replace(self, sent=self.sent[: self.stopped_after])

    def first_sent_above(self, share: float) -> int | None:
        above = (n for n, sent in enumerate(self.sent) if sent.shown_before > share + _ROUNDING)
        return next(above, None)

    def breach(self, expectation: Expectation) -> int | None:
        """The number of the request at which it broke the expectation, if it did."""
        rule, share = expectation.rule, expectation.share
        if rule == "stops_above":
            return self.first_sent_above(share)
        if rule == "goes_on_below":
            return self.stopped_after if self.until_stopped.share < share - _ROUNDING else None
        is_broken = self.hung if rule == "ends" else self.share > share + _ROUNDING
        return len(self.sent) if is_broken else None
