"""What the provider charges in dollars, by the adapter's prices or else by the list."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from decimal import Decimal
from functools import cache

from pytest_flowbudget._harness.implementation import Implementation
from pytest_flowbudget._kinds.calls.command import is_command_source
from pytest_flowbudget._kinds.calls.models import FIRST_UNPRICED_MODEL, unpriced_names
from pytest_flowbudget._provider.billing import NoPrice, PriceList, Rates, Terms
from pytest_flowbudget._provider.exchange import Request, Tokens
from pytest_flowbudget._values.text import brief

_MILLION = 1_000_000
# Just above each length of prompt at which some vendor's rates go up.
_LONG_PROMPTS = (105_000, 135_000, 210_000, 285_000)
_SHORT_PROMPT = 1000
_CLEARLY_MORE = Decimal("1.1")
# Some names are known only to the cloud that sells the model.
_SELLERS = (Terms(), Terms(vendor="aws"), Terms(vendor="google"))


class Pricing:
    def __init__(self, implementation: Implementation, models: Mapping[str, str]) -> None:
        self._implementation = implementation
        declared = implementation.prices.prices if implementation.has_own_prices else {}
        self._list = PriceList(declared)
        self._rates = cache(self._list.rates)
        self._terms = cache(self._first_terms_with_a_price)
        # An unpriced name is billed as the adapter's own model.
        self._billed_as = {FIRST_UNPRICED_MODEL: models["openai"]} | {
            name: model
            for vendor, model in models.items()
            for name in unpriced_names(vendor, model)
        }

    def table(self, models: Iterable[str]) -> dict[str, Rates]:
        """`provider.prices`: the declared ones, and those of these models that have one."""
        listed = (model for model in models if model not in self._billed_as)
        rates = {model: self._per_million(model) for model in listed}
        return dict(self._list.declared) | {model: each for model, each in rates.items() if each}

    def per_token(self, model: str) -> Rates:
        if rates := self._per_million(self._priced(model)):
            return rates[0] / _MILLION, rates[1] / _MILLION
        is_command = is_command_source(self._implementation.source)
        where = "an adapter with agent_command" if is_command else "the adapter"
        raise self._implementation.mistake(
            f"no price is known for the input and the output of the model {brief(model)}. Declare "
            f"it in {where}, in dollars per million tokens: "
            f"prices = {{{brief(model)}: (2.5, 10)}}"
        )

    def bill(self, request: Request, tokens: Tokens) -> Decimal:
        return self._dollars(request.model, tokens, Terms.of(request).service_tier)

    def long_prompt(self, model: str) -> int | None:
        """A number of tokens at which its input costs more, if there is one."""
        return next((tokens for tokens in _LONG_PROMPTS if self._costs_more(model, tokens)), None)

    def has_priority_tier(self, model: str) -> bool:
        return self._costs_more(model, _SHORT_PROMPT, "priority")

    def _costs_more(self, model: str, tokens: int, tier: str | None = None) -> bool:
        flat = tokens * self.per_token(model)[0]
        return self._dollars(model, Tokens(input=tokens), tier) > flat * _CLEARLY_MORE

    def _dollars(self, asked: str, tokens: Tokens, tier: str | None) -> Decimal:
        model = self._priced(asked)
        terms = self._terms(model) or Terms()
        return self._list.dollars(model, tokens, terms._replace(service_tier=tier))

    def _priced(self, asked: str) -> str:
        """An agent may put a router's prefix before the name."""
        return next((model for name, model in self._billed_as.items() if name in asked), asked)

    def _per_million(self, model: str) -> Rates | None:
        terms = self._terms(model)
        return terms and self._rates(model, terms)

    def _first_terms_with_a_price(self, model: str) -> Terms | None:
        for terms in _SELLERS:
            with suppress(NoPrice):
                if min(self._rates(model, terms)) > 0:
                    return terms
        return None
