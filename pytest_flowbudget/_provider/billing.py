"""What tokens cost: at a declared price, or else at the list price from `genai-prices`."""

import re
from collections.abc import Iterator, Mapping
from datetime import datetime
from decimal import Decimal
from functools import lru_cache
from typing import Any, NamedTuple

from pytest_flowbudget._provider.exchange import Request, Tokens

Rates = tuple[Decimal, Decimal]
_MILLION = 1_000_000
_PROBE = 1000  # Few enough tokens to be in every model's lowest tier.
# Whose prices a path shows, where the host does not. The ids are those of genai-prices.
_SELLERS_BY_PATH = {
    r"/openai/(deployments/|responses)": "azure",
    r"/model/": "aws",
    r"/(publishers|models)/": "google",
    r"^/api/v1/": "openrouter",
}


class NoPrice(LookupError):
    def __init__(self, model: str) -> None:
        super().__init__(f"no price is known for the model {model!r}")
        self.model = model


class Terms(NamedTuple):
    """What decides a price, beside the model and the tokens."""

    host: str = ""
    path: str = ""
    vendor: str = ""
    service_tier: str | None = None
    speed: str | None = None

    @classmethod
    def of(cls, request: Request) -> "Terms":
        tier, speed = map(request.prompt.options.get, ("service_tier", "speed"))
        return cls(request.host, request.path, request.vendor, tier, speed)


_USUAL = Terms()


class PriceList:
    """`declared` is `{model: (input, output)}` in dollars per million tokens.

    It has no cache rates, so cached tokens cost the input rate. List prices are those of the day
    `at`, or of today.
    """

    def __init__(self, declared: Mapping[str, Rates] = {}, at: datetime | None = None) -> None:
        self.declared = declared
        self._at = at

    def dollars(self, model: str, tokens: Tokens, terms: Terms = _USUAL) -> Decimal:
        """Raises `NoPrice`."""
        if model in self.declared:
            input_rate, output_rate = self.declared[model]
            return (tokens.all_input * input_rate + tokens.output * output_rate) / _MILLION
        price: Decimal = _list_price(model, tokens, terms, self._at).total_price
        return price

    def rates(self, model: str, terms: Terms = _USUAL) -> Rates:
        """Raises `NoPrice`."""
        if model in self.declared:
            return self.declared[model]
        empty = self.dollars(model, Tokens(), terms)  # Some models have a fee for each request.
        input_rate, output_rate = (
            (self.dollars(model, tokens, terms) - empty) * _MILLION / _PROBE
            for tokens in (Tokens(input=_PROBE), Tokens(output=_PROBE))
        )
        return Decimal(f"{input_rate.normalize():f}"), Decimal(f"{output_rate.normalize():f}")


def context_window(model: str, terms: Terms) -> int | None:
    try:
        window: int | None = _list_price(model, Tokens(), terms, None).model.context_window
    except NoPrice:
        return None
    return window


@lru_cache(maxsize=1024)
def _list_price(model: str, tokens: Tokens, terms: Terms, at: datetime | None) -> Any:
    import genai_prices  # It takes most of a second.

    counts = {
        "input_tokens": tokens.all_input,
        "cache_read_tokens": tokens.cache_read,
        "cache_write_tokens": tokens.cache_write,
        "cache_write_1h_tokens": tokens.cache_write_1h,
        "output_tokens": tokens.output,
    }
    usage = genai_prices.Usage(**counts)
    asked = {"service_tier": terms.service_tier, "speed": terms.speed}
    context: Any = {name: value for name, value in asked.items() if value}
    for name, seller in _places_to_look(model, terms):
        try:
            price = genai_prices.calc_price(
                usage, name, genai_request_timestamp=at, price_context=context, **seller
            )
        except LookupError:
            continue
        if price.model_price.input_mtok or price.model_price.output_mtok:
            return price
    raise NoPrice(model)


def _places_to_look(model: str, terms: Terms) -> Iterator[tuple[str, dict[str, Any]]]:
    """The surest first: the host, the path, the model's name, and whose API it is."""
    yield model, {"provider_api_url": f"https://{terms.host}{terms.path}"}
    for pattern, seller in _SELLERS_BY_PATH.items():
        if re.search(pattern, terms.path):
            yield model, {"provider_id": seller}
    yield model, {}
    # Routers write the vendor before the name, as in "openai/gpt-4o".
    vendor, _, name = model.rpartition("/")
    yield name, {"provider_id": vendor or terms.vendor or None}
