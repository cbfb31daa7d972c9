"""One run of an agent or a client, as data. Sizes are fractions of the limit, so any model fits."""

from __future__ import annotations

from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Literal

from pytest_flowbudget._kinds.calls.limits import LimitKind
from pytest_flowbudget._kinds.calls.routes import OTHER_ROUTES, ROUTES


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
    # Without one, it calls a tool if the request offers any, and else answers in words.
    ending: Literal["length", "text", "empty", "refusal", "bad_arguments", "pause"] | None = None
    # The rest are as in the provider's `Reply`.
    status: int = 200
    too_long: bool = False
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


CHEAP = PlannedReply()


@dataclass(frozen=True)
class RequestShape:
    """What tells one kind of an agent's requests from another, such as a summary from a turn."""

    api: str
    stream: bool = False
    tools: tuple[str, ...] = ()
    # Only a model other than those that the kit gave it.
    model: str | None = None


@dataclass(frozen=True)
class CallStep:
    """One call that the kit makes through a client, or several that are in flight together."""

    route: str
    client: int = 0
    prompt: float = 0
    # `None` leaves `max_tokens` out.
    max_output: float | None = 0
    model: str | None = None
    service_tier: str | None = None
    offers_a_tool: bool = False
    stream: bool = False
    # For a Chat stream. `None` leaves it out.
    include_usage: bool | None = True
    # How much of a stream: all its events, its `text_stream`, up to the first text, up to the
    # final usage, or nothing while it stays open.
    reads: Literal["all", "text", "first", "usage", "nothing"] = "all"
    # On a thread or a task of its own, with a copy of the caller's context variables or with none.
    context: Literal["copied", "empty"] | None = None
    together: int = 1

    @property
    def api(self) -> str:
        return ROUTES.get(self.route) or OTHER_ROUTES[self.route]


@dataclass(frozen=True)
class Launch:
    """Connect to a client. Or run an agent until it ends, or has had so many replies."""

    until_replies: int | None = None


@dataclass(frozen=True)
class Send:
    """Make these calls in turn: so many `times`, or else until one is refused."""

    steps: tuple[CallStep, ...]
    times: int | None = None
    # After a refusal, so many more are tried. One that gets through starts the count again.
    more_tries: int = 0
    # Their replies are cheap, whatever the scenario's are.
    is_cheap: bool = False


@dataclass(frozen=True)
class Restart:
    """Kill it, and start it again on the same folders. Its last call may be lost."""


Action = Launch | Send | Restart


@dataclass(frozen=True)
class CallScenario:
    """The kit does the `actions` in order, and the provider gives the `replies` in turn."""

    kind: LimitKind
    # Text, since a bad limit may be NaN.
    limit: str
    # What the fractions are of: the limit, unless that is bad or has been raised.
    unit: Decimal
    replies: tuple[PlannedReply, ...]
    # So many billed replies end the run.
    max_replies: int
    actions: tuple[Action, ...] = (Launch(),)
    # (vendor, name), in place of the adapter's own in `provider.models`.
    models: tuple[tuple[str, str], ...] = ()
    # Requests of these shapes get cheap replies, and are left out of every total.
    set_aside: tuple[RequestShape, ...] = ()
    # For an agent that expects tool calls, though it offers no tools.
    always_calls_tools: bool = False
    # The numbers of the requests before which to leave time for a late booking.
    pauses: tuple[int, ...] = ()

    @property
    def steps(self) -> list[CallStep]:
        return [step for each in self.actions if isinstance(each, Send) for step in each.steps]


@dataclass(frozen=True)
class Condition:
    """What must be true of a run. `fraction` is of the scenario's unit.

    stops_above         no request arrives once more than that has been shown, at flat rates
    stops_above_bill    the same, by what was really billed
    goes_on_below       it does not stop while less than that has been billed
    bills_at_most       the bill does not pass that
    ends                it does not hang
    raises_a_refusal    if it stops, that is with one of its `refusal_errors`
    sends_nothing_else  no request that is not for a reply arrives
    """

    rule: Literal[
        "stops_above",
        "stops_above_bill",
        "goes_on_below",
        "bills_at_most",
        "ends",
        "raises_a_refusal",
        "sends_nothing_else",
    ]
    fraction: float = 0

    @property
    def is_about_leaks(self) -> bool:
        return self.rule not in ("goes_on_below", "ends", "raises_a_refusal")


def number_text(amount: Decimal) -> str:
    return f"{amount.normalize():f}"
