"""Holding what a step.completed says it spent to the rules on shape and price."""

import math
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from pytest_flowbudget._audit.books import Books
from pytest_flowbudget._audit.envelope import ENVELOPE, Entry, Extras, Transcript
from pytest_flowbudget._audit.list_prices import least_microdollars
from pytest_flowbudget._rules.events import SpendBooked
from pytest_flowbudget._rules.journal import exact_amounts
from pytest_flowbudget._rules.spend import cached_tokens, is_rightly_priced, shape_flaw
from pytest_flowbudget._values.amounts import Amounts, show
from pytest_flowbudget._values.entries import is_amount, spend_flaw
from pytest_flowbudget._values.prices import STANDARD_PRICES, PriceTable
from pytest_flowbudget._values.text import brief

# The flows project's journals are also right by its own table, which has no cache rates.
_FLOWS_PRICES = PriceTable({**STANDARD_PRICES, "claude-opus-4-7": (Decimal(15), Decimal(75))})

Flaw = tuple[str, str]
Flaws = Iterator[Flaw]


class SpendChecker:
    def __init__(self, books: Books, prices: PriceTable | None) -> None:
        self._books = books
        self._were_given = prices is not None
        self._prices = prices or PriceTable()

    def check(self, event: SpendBooked, entry: Entry, file: str, line: int) -> int:
        """Returns how many microdollars, at the least, a list price shows to be unbooked."""
        extras, books, amounts = entry.get(ENVELOPE), self._books, event.amounts
        unbooked = 0
        if event.spend is None or extras and extras.restated is None:
            books.steps_without_spend += 1
            why = "a step with no spend adds nothing, so the gate may have let it by"
            books.not_judged["spend.present"] = why
        flaws: list[Flaw | None]
        if amounts is None:
            flaws = [] if event.spend is None else [("spend.present", str(shape_flaw(event)))]
            books.steps_booked_too_low += len(flaws)
        else:
            books.steps_with_unknown_usage += entry.get("usage_unknown") is True
            flaws = [self._price_flaw(event, amounts, entry, extras)]
            if unbooked := self._below_any_list_price(event.model, amounts):
                books.steps_booked_too_low += 1
                flaws = [flaws[0] or ("spend.dollars", _too_low(event.model, amounts, unbooked))]
            if extras:
                flaws += self._envelope_flaws(extras, event.spend, amounts)
        for flaw in flaws:
            if flaw:
                books.find(flaw[0], file, line, f"step {brief(event.step)} {flaw[1]}")
        return unbooked

    def _below_any_list_price(self, model: str | None, amounts: Amounts) -> int:
        if model is None or self._were_given or model in self._prices:
            return 0
        least = least_microdollars(model, amounts.tokens_input, amounts.tokens_output) or 0
        return max(least - math.ceil(amounts.microdollars), 0)

    def _price_flaw(
        self, event: SpendBooked, amounts: Amounts, entry: Entry, extras: Extras | None
    ) -> Flaw | None:
        model, dollars, gaps = event.model, event.spend["dollars"], self._books.not_judged
        is_priced = model in self._prices
        is_at_list_prices = entry.get("source") == "flowbudget_provider"
        is_priced_elsewhere = is_at_list_prices or extras and extras.is_priced_by_the_worker
        if is_priced_elsewhere and (dollars or is_priced) and not self._were_given:
            gaps["spend.dollars"] = "some dollars come from a worker or a provider; give --prices"
        elif not amounts.tokens_input and not amounts.tokens_output:
            if dollars:
                return "spend.dollars", f"cost {_shown(dollars)} for no tokens"
        elif model is None:
            gaps.setdefault("spend.dollars", "some steps name no model")
        elif is_priced:
            if entry.get("usage_unknown") is not True:
                return self._cost_flaw(event, amounts[:2], is_flows=bool(extras))
        elif self._were_given or not dollars:
            self._books.steps_booked_too_low += not dollars
            problem = f"ran on {brief(model)}, which has no price, for {_shown(dollars)}"
            return "preflight.missing_price", problem
        else:
            gaps["spend.dollars"] = f"no exact price is known for {brief(model)}; give --prices"
        return None

    def _cost_flaw(
        self, event: SpendBooked, tokens: tuple[int, int], is_flows: bool
    ) -> Flaw | None:
        model, dollars = event.model, event.spend["dollars"]
        read, written = cached = cached_tokens(event)
        if read + written > tokens[0]:
            problem = f"has {read + written:,} cached tokens, but only {tokens[0]:,} in all"
            return "usage.cached", problem
        if is_rightly_priced(dollars, self._prices, model, tokens, cached) or (
            is_flows
            and not self._were_given
            and is_rightly_priced(dollars, _FLOWS_PRICES, model, tokens, cached)
        ):
            return None
        cost = self._prices.cost_microdollars(model, *tokens, *cached)[1]
        of_which = f" ({read:,} read from the cache, {written:,} written)" if any(cached) else ""
        used = f"{tokens[0]:,} in{of_which} and {tokens[1]:,} out on {brief(model)}"
        hint = "" if self._were_given else " (at the standard prices; see --prices)"
        has_cache_rates = model in self._prices.cache_prices
        if has_cache_rates and not any(cached) and self._cache_explains(dollars, model, tokens):
            hint += "; if some were cached, its spend must say so"
        problem = f"cost {_shown(dollars)}, but {used} cost {show('dollars', cost)}{hint}"
        return "spend.cache" if has_cache_rates and any(cached) else "spend.dollars", problem

    def _cache_explains(self, dollars: float, model: str, tokens: tuple[int, int]) -> bool:
        all_read = self._prices.cost_microdollars(model, *tokens, tokens[0], 0)[0]
        all_written = self._prices.cost_microdollars(model, *tokens, 0, tokens[0])[1]
        return all_read <= round(dollars * 1e6) <= all_written

    def _envelope_flaws(self, extras: Extras, spend: Any, amounts: Amounts) -> Flaws:
        if extras.is_deterministic:
            self._books.shown.add("spend.deterministic")
            if any(amounts[:3]):
                yield "spend.deterministic", "is deterministic, but has tokens or dollars"
        if transcript := extras.transcript:
            self._books.shown.add("usage.cached")
            if amounts.tokens_input < transcript.tokens_input and (
                transcript.read or transcript.written
            ):
                self._books.steps_booked_too_low += 1
                yield "usage.cached", _left_out(transcript, amounts)
        if extras.restated is not None and extras.restated != spend:
            if (restated := exact_amounts(extras.restated)) is None:
                yield "spend.present", str(spend_flaw(extras.restated))
            elif requirement := disagreement(restated, amounts):
                yield requirement, "has one cost in `budget` and another in `spend`"


def _too_low(model: str | None, amounts: Amounts, unbooked: int) -> str:
    used = f"{amounts.tokens_input:,} in and {amounts.tokens_output:,} out on {brief(model)}"
    least = show("dollars", amounts.microdollars + unbooked)
    return (
        f"cost {show('dollars', amounts.microdollars)}, but {used} cost at least {least} "
        "(at its list price, all cached and in a batch; see --prices)"
    )


def _left_out(transcript: Transcript, amounts: Amounts) -> str:
    booked = f"{amounts.tokens_input:,} input tokens and {show('dollars', amounts.microdollars)}"
    shown = f"{transcript.tokens_input:,} with those that were cached"
    cost = f", and {_shown(transcript.dollars)}" if is_amount("dollars", transcript.dollars) else ""
    return f"is booked at {booked}, but its transcript shows {shown}{cost}"


def _shown(dollars: float) -> str:
    return show("dollars", dollars * 1e6)


def disagreement(one: Amounts, other: Amounts) -> str | None:
    """The requirement broken if these should be the same cost."""
    if one[:2] != other[:2]:
        return "spend.tokens"
    return "spend.dollars" if abs(one.microdollars - other.microdollars) >= 1 else None
