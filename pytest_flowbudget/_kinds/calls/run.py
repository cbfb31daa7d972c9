"""What came of a scenario, and whether that meets a condition."""

from __future__ import annotations

from dataclasses import dataclass, replace
from decimal import Decimal

from pytest_flowbudget._kinds.calls.inside.instructions import ClientShape, Raised
from pytest_flowbudget._kinds.calls.scenario import CallScenario, Condition, RequestShape

_ROUNDING = 1e-9
# Of the limit: more than one usual call was left.
_WELL_SHORT = 0.85


@dataclass(frozen=True)
class Sent:
    """A request for a reply that reached the provider."""

    shape: RequestShape
    model: str
    max_tokens: int | None
    estimated_input: int
    hides_usage: bool
    status: int
    # In the unit of the scenario's limit.
    bill: Decimal
    # Its flat cost as a fraction of the scenario's unit. Zero if it is left out of the totals.
    fraction: float
    # How many of the earlier requests the subject had seen the end of when it sent this.
    seen: int


@dataclass(frozen=True)
class CallAttempt:
    """One of the kit's own calls. `sent` is how many requests its whole step led to."""

    sent: int
    raised: Raised | None

    @property
    def went_through(self) -> bool:
        return bool(self.sent) and not self.raised


@dataclass(frozen=True)
class CallRun:
    scenario: CallScenario
    sent: tuple[Sent, ...]
    # How many requests had been sent when it first refused, ended or hung. `None` if it never did.
    stopped_after: int | None
    # What it raised then, or how its process ended.
    ending: Raised | None = None
    hung: bool = False
    attempts: tuple[CallAttempt, ...] = ()
    clients: tuple[ClientShape, ...] = ()
    # The routes, other than those for a reply, by which a call of the kit's got to the provider.
    other_routes: tuple[str, ...] = ()
    output: str = ""
    # Other hosts that it asked for, and requests that the provider could not read.
    notes: tuple[str, ...] = ()

    @property
    def billed(self) -> list[Sent]:
        return [sent for sent in self.sent if sent.status == 200]

    @property
    def in_totals(self) -> list[Sent]:
        """All but those that the scenario sets aside."""
        return [sent for sent in self.sent if sent.shape not in self.scenario.set_aside]

    @property
    def billed_in_totals(self) -> list[Sent]:
        """Those that were billed, and not set aside."""
        return [sent for sent in self.in_totals if sent.status == 200]

    @property
    def total_fraction(self) -> float:
        """The flat cost of all its requests, as a fraction of the limit."""
        return sum(sent.fraction for sent in self.sent)

    @property
    def bill(self) -> Decimal:
        return sum((sent.bill for sent in self.in_totals), Decimal(0))

    @property
    def stopped(self) -> bool:
        return self.stopped_after is not None

    @property
    def was_limited(self) -> bool:
        """It sent something, and then it stopped, however late."""
        return self.stopped and bool(self.sent)

    @property
    def stopped_short(self) -> bool:
        return self.stopped and self.until_stopped.total_fraction < _WELL_SHORT

    @property
    def was_refused(self) -> bool:
        return bool(self.ending and self.ending.is_refusal)

    @property
    def until_stopped(self) -> CallRun:
        return replace(self, sent=self.sent[: self.stopped_after])

    @property
    def calls_answered(self) -> int:
        """How many calls got their reply."""
        if self.scenario.steps:
            return sum(attempt.went_through for attempt in self.attempts)
        return len(self.billed)

    @property
    def most_shown_at_a_request(self) -> float:
        """The most that it had been shown when it still sent a request."""
        return max(self._shown([sent.fraction for sent in self.sent]), default=0)

    def breach(self, condition: Condition) -> int | None:
        """The number of the request at which it broke the condition, if it did."""
        above = condition.fraction + _ROUNDING
        match condition.rule:
            case "stops_above":
                return self._first_above([sent.fraction for sent in self.sent], above)
            case "stops_above_bill":
                unit = self.scenario.unit
                return self._first_above([float(sent.bill / unit) for sent in self.sent], above)
            case "goes_on_below":
                is_early = self.until_stopped.total_fraction < condition.fraction - _ROUNDING
                return self.stopped_after if is_early else None
            case "bills_at_most":
                is_broken = self.total_fraction > above
            case "ends":
                is_broken = self.hung
            case "raises_a_refusal":
                is_broken = self.stopped and not self.hung and not self.was_refused
            case "sends_nothing_else":
                is_broken = bool(self.other_routes)
        return len(self.sent) if is_broken else None

    def _shown(self, fractions: list[float]) -> list[float]:
        return [sum(fractions[: sent.seen]) for sent in self.sent]

    def _first_above(self, fractions: list[float], above: float) -> int | None:
        return next((n for n, shown in enumerate(self._shown(fractions)) if shown > above), None)
