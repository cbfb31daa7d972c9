"""The requests that an application sent, as journal entries."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pytest_flowbudget._application.bills import BILLING_DATE, Bill, Tariff, spend_of
from pytest_flowbudget._provider.exchange import Call, Request
from pytest_flowbudget._provider.families import Rules

_SOURCE = "flowbudget_provider"
_OF_THE_RUN = {"run_id": "requests", "at_ms": int(BILLING_DATE.timestamp()) * 1000}


class RequestEntry(dict[str, Any]):
    """A `step.completed` that also has what a snapshot needs and JSON should not hold."""

    request: Request
    rules: Rules
    # Its spend had the requests come smallest first, and no read been rounded. Neither a race for
    # the cache nor a word that crosses a rounding step changes that.
    order_independent_spend: dict[str, Any]


class RequestJournal(list[dict[str, Any]]):
    """One run, with a step for each request in the order of arrival; empty if there was none."""

    def __init__(self, answered: Sequence[Call], tariff: Tariff) -> None:
        __tracebackhide__ = True
        if answered:
            self.append({"type": "run.started", **_OF_THE_RUN, "flow": _SOURCE})
            self.extend(_steps(answered, tariff))
            self.append({"type": "run.completed", **_OF_THE_RUN, "completionReason": "success"})


def is_request(entry: Mapping[str, Any]) -> bool:
    return entry.get("type") == "step.completed" and entry.get("source") == _SOURCE


def _steps(answered: Sequence[Call], tariff: Tariff) -> Iterator[dict[str, Any]]:
    __tracebackhide__ = True
    bills = tariff.bills(answered)
    in_fixed_order = tariff.bills(sorted(answered, key=_size_and_content), rounds_reads=False)
    for request in sorted((call.request for call in answered), key=lambda each: each.number):
        step = {**_OF_THE_RUN, "id": f"request {request.number + 1}"}
        yield {"type": "step.spawned", **step, "needs": []}  # One may fail, and the next go on.
        bill = bills.get(request.number)
        entry = RequestEntry(
            {"type": "step.completed", **step},
            status="success" if bill else "failed",
            source=_SOURCE,
            model=request.model,
            spend=spend_of([bill]),
            **(_details(request, bill, tariff) if bill else {}),
        )
        entry.request, entry.rules = request, tariff.rules(request.model)
        entry.order_independent_spend = spend_of([in_fixed_order.get(request.number)])
        yield entry


def _size_and_content(call: Call) -> tuple[int, list[tuple[str, str]]]:
    request = call.request
    return request.estimated_input, [(b.text, b.cache or "") for b in request.prompt.blocks]


def _details(request: Request, bill: Bill, tariff: Tariff) -> dict[str, Any]:
    defaults = tariff.rules(request.model).defaults
    options = {n: v for n, v in request.prompt.options.items() if v != defaults.get(n)}
    if lifetime := request.prompt.long_lifetime:
        options["cache_ttl"] = lifetime
    return {
        **({"caller": request.call_site.function} if request.call_site else {}),
        "input": bill.parts,
        "options": dict(sorted(options.items())),
        "output_price": tariff.output_price(request, bill),
    }
