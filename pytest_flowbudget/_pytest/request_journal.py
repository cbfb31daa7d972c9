"""The requests that an application sent, as journal entries."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from pytest_flowbudget._provider.billing import PriceList
from pytest_flowbudget._provider.exchange import Call, Tokens

# Prices depend on the date, and a snapshot must not.
BILLING_DATE = datetime(2026, 12, 1, 12, tzinfo=UTC)
_SOURCE = "flowbudget_provider"
_OF_THE_RUN = {"run_id": "requests", "at_ms": int(BILLING_DATE.timestamp()) * 1000}


class RequestJournal(list[dict[str, Any]]):
    """One run, with a step for each request in the order of arrival; empty if there was none."""

    def __init__(self, calls: Sequence[Call], prices: PriceList) -> None:
        if calls:
            self.append({"type": "run.started", **_OF_THE_RUN, "flow": _SOURCE})
            self.extend(entry for call in calls for entry in _step(call, prices))
            self.append({"type": "run.completed", **_OF_THE_RUN, "completionReason": "success"})


def is_request(entry: Mapping[str, Any]) -> bool:
    return entry.get("type") == "step.completed" and entry.get("source") == _SOURCE


def spend_of(calls: Iterable[Call], prices: PriceList) -> dict[str, Any]:
    """Dollars are not rounded: a short call to a small model costs less than a microdollar."""
    billed = [call for call in calls if _is_billed(call)]
    tokens = Tokens(*map(sum, zip(*(call.billed for call in billed), strict=True)))
    dollars = sum((prices.dollars(call.request.model, call.billed) for call in billed), Decimal())
    cached = {"tokens_cache_read": tokens.cache_read, "tokens_cache_write": tokens.cache_write}
    return {
        "tokens_input": tokens.all_input,
        "tokens_output": tokens.output,
        "dollars": float(dollars),
        "wallclock_ms": 0,
    } | {name: count for name, count in cached.items() if count}


def _step(call: Call, prices: PriceList) -> list[dict[str, Any]]:
    step = {**_OF_THE_RUN, "id": f"request {call.request.number + 1}"}
    outcome = {
        "status": "success" if _is_billed(call) else "failed",
        "source": _SOURCE,
        "model": call.request.model,
        "spend": spend_of([call], prices),
    }
    spawned = {"type": "step.spawned", **step, "needs": []}  # One may fail, and the next go on.
    return [spawned, {"type": "step.completed", **step, **outcome}]


def _is_billed(call: Call) -> bool:
    return call.reply is not None and call.reply.status == 200
