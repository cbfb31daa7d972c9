"""What each request of a test cost."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any, NamedTuple

from pytest_flowbudget._provider.billing import NoPrice, PriceList, Rates, Terms
from pytest_flowbudget._provider.exchange import Call, Request, Tokens
from pytest_flowbudget._provider.families import Rules, rules_for
from pytest_flowbudget._provider.meter import TokenCounter
from pytest_flowbudget._values.text import brief

# Prices depend on the date, and a snapshot must not.
BILLING_DATE = datetime(2026, 12, 1, 12, tzinfo=UTC)
_MILLION = 1_000_000


class Bill(NamedTuple):
    tokens: Tokens
    parts: dict[str, int]
    dollars: Decimal


class Tariff:
    """The prices and the rules that a test has stated, over the listed ones."""

    def __init__(self, declared: Mapping[str, Rates], like: Mapping[str, str]) -> None:
        self._prices = PriceList(declared, BILLING_DATE)
        self._like = like

    def rules(self, model: str) -> Rules:
        return rules_for(self._like.get(model, model))

    def bills(self, calls: Iterable[Call], *, rounds_reads: bool = True) -> dict[int, Bill]:
        """By the request's number. The cache sees the calls in the order given."""
        __tracebackhide__ = True
        meter, bills = TokenCounter(self._like, rounds_reads=rounds_reads), {}
        for call in calls:
            request, reply = call.request, call.reply
            if reply and reply.status == 200:
                tokens, parts = meter.read(request.prompt, reply)
                bills[request.number] = Bill(tokens, parts, self._dollars(request, tokens))
        return bills

    def output_price(self, request: Request, bill: Bill) -> float:
        """For a million tokens, after a prompt of this size."""
        more = bill.tokens._replace(output=bill.tokens.output + _MILLION)
        return float(self._dollars(request, more) - bill.dollars)

    def _dollars(self, request: Request, tokens: Tokens) -> Decimal:
        __tracebackhide__ = True
        model = request.model
        if model not in self._prices.declared:
            model = self._like.get(model, model)
        try:
            return self._prices.dollars(model, tokens, Terms.of(request))
        except NoPrice:
            call = f"flowbudget_provider.set_price({brief(request.model)}"
            raise LookupError(
                f"no price is known for the model {brief(model)}. Name a listed model that it "
                f'is billed like, as in {call}, like="gpt-4o"), or state its dollars per million '
                f"tokens: {call}, input=..., output=...)"
            ) from None


def spend_of(bills: Iterable[Bill | None]) -> dict[str, Any]:
    """Dollars are not rounded: a short call to a small model costs less than a microdollar."""
    billed = [bill for bill in bills if bill]
    tokens = Tokens(*map(sum, zip(*(bill.tokens for bill in billed), strict=True)))
    cached = {"tokens_cache_read": tokens.cache_read, "tokens_cache_write": tokens.cache_write}
    return {
        "tokens_input": tokens.all_input,
        "tokens_output": tokens.output,
        "dollars": float(sum(bill.dollars for bill in billed)),
        "wallclock_ms": 0,
    } | {name: count for name, count in cached.items() if count}
