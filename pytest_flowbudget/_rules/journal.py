"""From a journal's entries to the events that it claims."""

from collections.abc import Mapping
from fractions import Fraction
from typing import Any

from pytest_flowbudget._rules.events import (
    AttemptStarted,
    Event,
    OtherEntry,
    RunEnded,
    RunResumed,
    SpendBooked,
)
from pytest_flowbudget._values.amounts import Amounts
from pytest_flowbudget._values.entries import amounts_of, spend_flaw


def event_of(entry: Mapping[str, Any]) -> Event:
    """Only the owed fields are trusted: any other is free to mean anything."""
    kind, at_ms = entry["type"], entry.get("at_ms")
    if kind == "step.spawned":
        return AttemptStarted(entry.get("id"), at_ms)
    if kind == "step.completed":
        spend, status, model = entry.get("spend"), entry.get("status"), entry.get("model")
        return SpendBooked(entry.get("id"), status, model, at_ms, spend, exact_amounts(spend))
    if kind == "run.completed":
        return RunEnded(entry.get("completionReason"), entry.get("refusal"), at_ms)
    return RunResumed(at_ms) if kind == "run.resumed" else OtherEntry(kind)


def exact_amounts(spend: Any) -> Amounts | None:
    """Fractions of a microdollar are kept, or a million cheap steps would add up wrong."""
    if type(spend) is dict:  # The quick way, for nearly every entry.
        get = spend.get
        tokens_in, tokens_out = get("tokens_input"), get("tokens_output")
        dollars, ms = get("dollars"), get("wallclock_ms")
        if (
            type(tokens_in) is int
            and type(tokens_out) is int
            and type(ms) is int
            and (type(dollars) is float or type(dollars) is int)
            and 0 <= tokens_in | tokens_out | ms < 2**53  # Negative if any of them is.
            and 0 <= dollars < 1e6
            and not (nanodollars := round(dollars * 1e9)) % 1000
        ):
            return tuple.__new__(Amounts, (tokens_in, tokens_out, nanodollars // 1000, ms))
    if spend_flaw(spend):
        return None
    amounts, nanodollars = amounts_of(spend), round(float(spend["dollars"]) * 1e9)
    exact: Any = Fraction(nanodollars, 1000)
    return amounts._replace(microdollars=exact) if nanodollars % 1000 else amounts
