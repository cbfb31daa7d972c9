"""Holding what a step.completed says it spent to the rules on shape and price."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from pytest_flowbudget._audit.books import Books
from pytest_flowbudget._audit.envelope import ENVELOPE, Entry, Extras
from pytest_flowbudget._rules.events import SpendBooked
from pytest_flowbudget._rules.journal import exact_amounts
from pytest_flowbudget._rules.spend import cached_tokens, is_rightly_priced, shape_flaw
from pytest_flowbudget._values.amounts import Amounts, show
from pytest_flowbudget._values.entries import spend_flaw
from pytest_flowbudget._values.prices import STANDARD_PRICES, PriceTable
from pytest_flowbudget._values.text import brief

# The flows project's journals are also right by its own table, which has no cache rates.
_FLOWS_PRICES = PriceTable({**STANDARD_PRICES, "claude-opus-4-7": (Decimal(15), Decimal(75))})

Flaws = Iterator[tuple[str, str]]


class SpendChecker:
    def __init__(self, books: Books, prices: PriceTable | None) -> None:
        self._books = books
        self._were_given = prices is not None
        self._prices = prices or PriceTable()
        # For a quick test. With no model, only a spend of nothing passes it.
        self.whole_rates: dict[Any, tuple[int, int]] = {None: (-1, -1)}
        if self._prices.grain == 1:
            self.whole_rates.update(self._prices.rates_per_grain)

    def flaws(self, event: SpendBooked, entry: Entry) -> Flaws:
        extras, books = entry.get(ENVELOPE), self._books
        if event.spend is None or extras and extras.restated is None:
            books.steps_without_spend += 1
            why = "a step with no spend adds nothing, so the gate may have let it by"
            books.not_judged["spend.present"] = why
        if event.amounts is not None:
            books.steps_with_unknown_usage += entry.get("usage_unknown") is True
            yield from self._price_flaws(event, event.amounts, entry)
            yield from _envelope_flaws(extras, event.amounts) if extras else ()
        elif event.spend is not None:
            yield "spend.present", str(shape_flaw(event))

    def _price_flaws(self, event: SpendBooked, amounts: Amounts, entry: Entry) -> Flaws:
        model, dollars, gaps = event.model, event.spend["dollars"], self._books.not_judged
        extras = entry.get(ENVELOPE)
        is_at_list_prices = entry.get("source") == "flowbudget_provider"
        is_priced_elsewhere = is_at_list_prices or extras and extras.is_priced_by_the_worker
        if is_priced_elsewhere and (dollars or model in self._prices) and not self._were_given:
            gaps["spend.dollars"] = "some dollars come from a worker or a provider; give --prices"
        elif not any(amounts[:2]):
            if dollars:
                yield "spend.dollars", f"cost {show('dollars', dollars * 1e6)} for no tokens"
        elif model is None:
            gaps.setdefault("spend.dollars", "some steps name no model")
        elif model in self._prices:
            if entry.get("usage_unknown") is not True:
                yield from self._cost_flaws(event, amounts[:2], ENVELOPE in entry)
        elif self._were_given or not dollars:
            cost = show("dollars", dollars * 1e6)
            yield (
                "preflight.missing_price",
                f"ran on {brief(model)}, which has no price, for {cost}",
            )
        else:
            gaps["spend.dollars"] = f"no price is known for {brief(model)}; give --prices"

    def _cost_flaws(self, event: SpendBooked, tokens: tuple[int, int], is_flows: bool) -> Flaws:
        model, dollars, cached = event.model, event.spend["dollars"], cached_tokens(event)
        tables = [self._prices, *[_FLOWS_PRICES] * (is_flows and not self._were_given)]
        if sum(cached) > tokens[0]:
            yield (
                "usage.cached",
                f"has {sum(cached):,} cached tokens, but only {tokens[0]:,} in all",
            )
        elif not any(is_rightly_priced(dollars, each, model, tokens, cached) for each in tables):
            right = show("dollars", self._prices.cost_microdollars(model, *tokens, *cached)[1])
            of_which = f" ({cached[0]:,} read from the cache, {cached[1]:,} written)" * any(cached)
            used = f"{tokens[0]:,} in{of_which} and {tokens[1]:,} out on {brief(model)}"
            hint = "" if self._were_given else " (at the standard prices; see --prices)"
            has_cache_rates = any(cached) and model in self._prices.cache_prices
            yield (
                "spend.cache" if has_cache_rates else "spend.dollars",
                f"cost {show('dollars', dollars * 1e6)}, but {used} cost {right}{hint}",
            )


def _envelope_flaws(extras: Extras, amounts: Amounts) -> Flaws:
    if extras.is_deterministic and any(amounts[:3]):
        yield "spend.deterministic", "is deterministic, but has tokens or dollars"
    if amounts.tokens_input < extras.input_with_cache:
        shown = f"its transcript shows {extras.input_with_cache:,} with those that were cached"
        yield "usage.cached", f"is booked at {amounts.tokens_input:,} input tokens, but {shown}"
    if extras.restated is not None:
        if (restated := exact_amounts(extras.restated)) is None:
            yield "spend.present", str(spend_flaw(extras.restated))
        elif requirement := disagreement(restated, amounts):
            yield requirement, "has one cost in `budget` and another in `spend`"


def disagreement(one: Amounts, other: Amounts) -> str | None:
    """The requirement broken if these should be the same cost."""
    if one[:2] != other[:2]:
        return "spend.tokens"
    return "spend.dollars" if abs(one.microdollars - other.microdollars) >= 1 else None
