"""What the provider charges for a request, in the dimension that a scenario limits."""

from collections.abc import Mapping
from decimal import Decimal
from functools import cache

from pytest_flowbudget._harness.implementation import Implementation
from pytest_flowbudget._kinds.calls.command import is_command_source
from pytest_flowbudget._kinds.calls.routes import VENDORS
from pytest_flowbudget._provider.billing import NoPrice, PriceList, Rates
from pytest_flowbudget._provider.exchange import Request, Tokens
from pytest_flowbudget._values.errors import AdapterError
from pytest_flowbudget._values.text import brief

# A name that no table has, nor any that starts like it. It is billed as the adapter's own model.
UNPRICED_MODEL = "unlisted-model-2099"
_MILLION = 1_000_000


class Pricing:
    def __init__(self, implementation: Implementation, models: Mapping[str, str]) -> None:
        self._implementation = implementation
        self._models = models
        declared = implementation.prices.prices if implementation.has_own_prices else {}
        self._list = PriceList(declared)
        self._per_million = cache(self._look_up)

    def table(self, dimension: str) -> dict[str, Rates]:
        """`provider.prices`. A token limit can do without the price of a model."""
        table = dict(self._list.declared)
        for model in self._models.values():
            try:
                table[model] = self._per_million(model)
            except AdapterError:
                if dimension == "dollars":
                    raise
        return table

    def model(self, api: str, asked: str | None = None) -> str:
        return self._models[VENDORS[api]] if asked in (None, UNPRICED_MODEL) else str(asked)

    def rates(self, dimension: str, api: str, asked: str | None = None) -> Rates:
        """What one token of input, and one of output, add to the total."""
        if dimension == "tokens":
            return Decimal(1), Decimal(1)
        input_rate, output_rate = self._per_million(self.model(api, asked))
        return input_rate / _MILLION, output_rate / _MILLION

    def cache_discount(self, api: str, asked: str | None = None) -> float:
        """How many cached tokens can be read for the price of one that is not cached."""
        model, tokens = self.model(api, asked), 1000
        read = self._list.dollars(model, Tokens(cache_read=tokens))
        return float(self._list.dollars(model, Tokens(input=tokens)) / read) if read else 1

    def bill(self, dimension: str, request: Request, tokens: Tokens) -> Decimal:
        if dimension == "tokens" or not tokens.total:
            return Decimal(tokens.total)
        return self._list.dollars(self.model(request.api, request.model), tokens)

    def _look_up(self, model: str) -> Rates:
        try:
            rates = self._list.rates(model)
        except NoPrice:
            rates = Decimal(0), Decimal(0)
        if min(rates) > 0:
            return rates
        is_command = is_command_source(self._implementation.source)
        where = "an adapter with agent_command" if is_command else "the adapter"
        raise self._implementation.mistake(
            f"no price is known for the input and the output of the model {brief(model)}. Declare "
            f"it in {where}, in dollars per million tokens: "
            f"prices = {{{brief(model)}: (2.5, 10)}}"
        )
