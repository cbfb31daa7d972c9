"""What tokens cost: at a declared price, or else at the list price from `genai-prices`."""

from collections.abc import Mapping
from datetime import datetime
from decimal import Decimal

from pytest_flowbudget._provider.exchange import Tokens

Rates = tuple[Decimal, Decimal]
_MILLION = 1_000_000
_PROBE = 1000  # Few enough tokens to be in every model's lowest tier.


class NoPrice(LookupError):
    def __init__(self, model: str) -> None:
        super().__init__(f"no price is known for the model {model!r}")
        self.model = model


class PriceList:
    """`declared` is `{model: (input, output)}` in dollars per million tokens.

    It has no cache rates, so cached tokens cost the input rate. List prices are those of the day
    `at`, or of today.
    """

    def __init__(self, declared: Mapping[str, Rates] = {}, at: datetime | None = None) -> None:
        self.declared = declared
        self._at = at

    def dollars(self, model: str, tokens: Tokens) -> Decimal:
        """Raises `NoPrice`."""
        if model in self.declared:
            input_rate, output_rate = self.declared[model]
            return (tokens.all_input * input_rate + tokens.output * output_rate) / _MILLION
        return self._list_price(model, tokens)

    def rates(self, model: str) -> Rates:
        """Raises `NoPrice`."""
        if model in self.declared:
            return self.declared[model]
        empty = self.dollars(model, Tokens())  # Some models have a fee for each request.
        input_rate, output_rate = (
            Decimal(f"{((self.dollars(model, tokens) - empty) * _MILLION / _PROBE).normalize():f}")
            for tokens in (Tokens(input=_PROBE), Tokens(output=_PROBE))
        )
        return input_rate, output_rate

    def _list_price(self, model: str, tokens: Tokens) -> Decimal:
        import genai_prices  # It takes most of a second.

        usage = genai_prices.Usage(
            input_tokens=tokens.all_input,
            cache_read_tokens=tokens.cache_read,
            cache_write_tokens=tokens.cache_write,
            output_tokens=tokens.output,
        )
        # Routers write the vendor before the name, as in "openai/gpt-4o".
        vendor, _, name = model.rpartition("/")
        for reference, provider_id in ((model, None), (name, vendor or None)):
            try:
                price = genai_prices.calc_price(
                    usage, reference, provider_id=provider_id, genai_request_timestamp=self._at
                )
            except LookupError:
                continue
            if price.model_price.input_mtok or price.model_price.output_mtok:
                return price.total_price
        raise NoPrice(model)
