"""The rules for one step.completed: its shape and its arithmetic."""

from collections.abc import Iterator
from fractions import Fraction
from typing import Any

from pytest_flowbudget._audit.books import Books
from pytest_flowbudget._audit.envelope import ENVELOPE, Entry, Extras
from pytest_flowbudget._values.amounts import Amounts, show
from pytest_flowbudget._values.entries import amounts_of, is_right_cost, spend_flaw
from pytest_flowbudget._values.prices import PriceTable
from pytest_flowbudget._values.text import brief

# The flows project prices this model otherwise, and its journals are right by its own table.
_FLOWS_PROJECT_RATES = {"claude-opus-4-7": (15, 75)}


class SpendRules:
    def __init__(self, books: Books, prices: PriceTable | None) -> None:
        self._books = books
        self._prices_were_given = prices is not None
        self._prices = prices or PriceTable()
        self.whole_rates: dict[Any, tuple[int, int]] = {None: (0, 0)}
        if self._prices.grain == 1:
            self.whole_rates.update(self._prices.rates_per_grain)

    def read(self, entry: Entry, file: str, line: int) -> Amounts | None:
        """The entry's spend, if it has one that can be added."""
        spend, extras = entry.get("spend"), entry.get(ENVELOPE)
        if spend is None or extras and extras.restated is None:
            self._books.steps_without_spend += 1
            self._books.not_judged["spend.present"] = (
                "a step with no spend adds nothing, so the gate may have let it by"
            )
        if spend is None:
            return None
        step = f"step {brief(entry.get('id'))}"
        if flaw := spend_flaw(spend):
            self._books.find("spend.present", file, line, f"{step} {flaw}")
            return None
        amounts = amounts_of(spend)
        self._books.steps_with_unknown_usage += entry.get("usage_unknown") is True
        for requirement, problem in (
            *self._price_flaws(entry, amounts),
            *_envelope_flaws(extras, amounts),
        ):
            self._books.find(requirement, file, line, f"{step} {problem}")
        # Fractions of a microdollar are kept, or a million cheap steps would add up wrong.
        nanodollars = round(float(spend["dollars"]) * 1e9)
        exact: Any = Fraction(nanodollars, 1000) if nanodollars % 1000 else amounts.microdollars
        return amounts._replace(microdollars=exact)

    def _price_flaws(self, entry: Entry, amounts: Amounts) -> Iterator[tuple[str, str]]:
        model, dollars, tokens = entry.get("model"), entry["spend"]["dollars"], amounts[:2]
        cost = show("dollars", amounts.microdollars)
        if not any(tokens):
            if amounts.microdollars:
                yield "spend.dollars", f"cost {cost} for no tokens"
        elif not isinstance(model, str):
            self._books.not_judged.setdefault("spend.dollars", "some steps name no model")
        elif model not in self._prices:
            if self._prices_were_given or not dollars:
                yield (
                    "preflight.missing_price",
                    f"ran on {brief(model)}, which has no price, for {cost}",
                )
            else:
                self._books.not_judged["spend.dollars"] = (
                    f"no price is known for {brief(model)}; give --prices"
                )
        elif entry.get("usage_unknown") is not True:
            floor, ceiling = self._prices.cost_microdollars(model, *tokens)
            if not is_right_cost(dollars, floor, ceiling) and not self._is_their_price(
                entry, amounts
            ):
                priced = f"{tokens[0]:,} in and {tokens[1]:,} out on {brief(model)}"
                hint = "" if self._prices_were_given else " (at the standard prices; see --prices)"
                yield (
                    "spend.dollars",
                    f"cost {cost}, but {priced} cost {show('dollars', ceiling)}{hint}",
                )

    def _is_their_price(self, entry: Entry, amounts: Amounts) -> bool:
        rates = _FLOWS_PROJECT_RATES.get(entry["model"])
        if not rates or ENVELOPE not in entry or self._prices_were_given:
            return False
        return amounts.microdollars == amounts[0] * rates[0] + amounts[1] * rates[1]


def _envelope_flaws(extras: Extras | None, amounts: Amounts) -> Iterator[tuple[str, str]]:
    if extras and extras.is_deterministic and any(amounts[:3]):
        yield "spend.deterministic", "is deterministic, but has tokens or dollars"
    if extras and extras.restated is not None:
        if flaw := spend_flaw(extras.restated):
            yield "spend.present", flaw
        elif requirement := disagreement(amounts_of(extras.restated), amounts):
            yield requirement, "has one cost in `budget` and another in `spend`"


def disagreement(one: Amounts, other: Amounts) -> str | None:
    """The requirement broken if these should be the same cost."""
    if one[:2] != other[:2]:
        return "spend.tokens"
    return "spend.dollars" if one.microdollars != other.microdollars else None
