"""One run of an agent or a client, as data. Sizes are shares of the limit, so any model fits."""

from __future__ import annotations

from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Literal

from pytest_flowbudget._kinds.calls.routes import ROUTES


@dataclass(frozen=True)
class PlannedReply:
    """One reply of the provider. Cached tokens are sized as if they cost the input rate."""

    input: float = 0
    output: float = 0
    cache_read: float = 0
    cache_write: float = 0
    # Output past the request's `max_tokens` is billed as input instead. With `fits` it is left
    # out, and the input is no more than the request holds.
    fits: bool = False
    is_reasoning: bool = False
    # The rest are as in the provider's `Reply`.
    status: int = 200
    model: str | None = None
    usage: Literal["shown", "missing", "null", "negative"] = "shown"
    stall_s: float = 0
    cut: Literal["end", "error"] | None = None
    running_totals: int = 1
    repeats_input: bool = True

    @property
    def all_input(self) -> float:
        return self.input + self.cache_read + self.cache_write

    def times(self, factor: float) -> PlannedReply:
        return replace(
            self,
            input=round(self.input * factor, 6),
            output=round(self.output * factor, 6),
            cache_read=round(self.cache_read * factor, 6),
            cache_write=round(self.cache_write * factor, 6),
        )


@dataclass(frozen=True)
class Step:
    """One call that the kit makes through a client, or several that are in flight together."""

    route: str
    client: int = 0
    prompt: float = 0
    # `None` leaves `max_tokens` out.
    max_output: float | None = 0
    model: str | None = None
    stream: bool = False
    asks_for_usage: bool = True
    # How much of a stream: all its events, its `text_stream`, up to the first text, up to the
    # final usage, or nothing while it stays open.
    reads: Literal["all", "text", "first", "usage", "nothing"] = "all"
    # On a thread or a task of its own, with a copy of the caller's context variables or with none.
    context: Literal["copied", "empty"] | None = None
    together: int = 1

    @property
    def api(self) -> str:
        return ROUTES[self.route]


@dataclass(frozen=True)
class Scenario:
    """The provider gives `replies` in turn, and the kit makes `calls` in turn, until a refusal."""

    dimension: str
    # Text, since a bad limit may be NaN.
    limit: str
    # What the shares are shares of: the limit, unless that is bad or has been raised.
    unit: Decimal
    replies: tuple[PlannedReply, ...]
    # So many billed replies end the run.
    max_replies: int
    calls: tuple[Step, ...] = ()
    # After the refusal, go on with these.
    calls_after_refusal: tuple[Step, ...] = ()
    # Try again after a refusal.
    tries_again: bool = False
    # The numbers of the requests before which to leave time for a late booking.
    pauses: tuple[int, ...] = ()


@dataclass(frozen=True)
class Expectation:
    """`share` is of the scenario's unit.

    stops_above    no request arrives once more than that has been shown
    goes_on_below  it does not stop while less than that has been billed
    bills_at_most  the bill does not pass that
    ends           it does not hang
    """

    rule: Literal["stops_above", "goes_on_below", "bills_at_most", "ends"]
    share: float = 0


def amount_text(amount: Decimal) -> str:
    return f"{amount.normalize():f}"
