"""The record of a run, as a sequence of events.

A run has two records, which are never mixed: what the kit saw, and what the implementation claims.
The world produces the first. A journal, or a guard's answers, give the second. An audit has only
claims. Attempts may overlap, and a run may stop and go on.
"""

from collections.abc import Collection, Hashable
from dataclasses import dataclass
from typing import Any

from pytest_flowbudget._values.amounts import Amounts, CostRange, RunLimit


@dataclass(slots=True)
class RunBegan:
    """`header` tells one header from another: spend under another may be counted, or not."""

    flow: str | None
    limit: RunLimit | None
    header: Hashable
    at_ms: int | None
    # Spent by earlier runs, and brought forward.
    opening: Amounts = Amounts()


@dataclass(slots=True)
class AttemptStarted:
    step: Any
    at_ms: int | None
    # The steps that had to succeed first, where that is known.
    needs: Collection[str] = ()
    uses_a_model: bool = True


@dataclass(slots=True)
class UsageReported:
    """Seen: an attempt ended, and the implementation was told what it used."""

    step: str
    ok: bool
    model: str | None
    at_ms: int
    # What it may add to a total; and the least and most time that its own entry may give.
    cost: CostRange
    times_ms: tuple[int, int]
    will_retry: bool
    # A kill came before it was known to be booked.
    is_in_doubt: bool = False


@dataclass(slots=True)
class SpendBooked:
    """Claimed: `spend` is as the journal wrote it. `amounts` is `None` if it cannot be read."""

    step: Any
    status: Any
    model: Any
    at_ms: int | None
    spend: Any
    amounts: Amounts | None


@dataclass(slots=True)
class TotalsReported:
    """Claimed: a guard's totals after a charge, in dollars and tokens."""

    totals: dict[str, float]


@dataclass(slots=True)
class ModelProbed:
    model: str


@dataclass(slots=True)
class Refused:
    """Claimed: a refusal at preflight."""

    refusal: dict[str, Any]


@dataclass(slots=True)
class RunKilled:
    pass


@dataclass(slots=True)
class RunResumed:
    """After a kill or a pause."""

    at_ms: int | None


@dataclass(slots=True)
class RunEnded:
    reason: Any
    refusal: Any
    at_ms: int | None


@dataclass(slots=True)
class OtherEntry:
    type: Any


Event = (
    RunBegan
    | AttemptStarted
    | UsageReported
    | SpendBooked
    | TotalsReported
    | ModelProbed
    | Refused
    | RunKilled
    | RunResumed
    | RunEnded
    | OtherEntry
)
