"""Is a booked spend well formed, and rightly priced?"""

from pytest_flowbudget._rules.events import SpendBooked
from pytest_flowbudget._values.entries import is_amount, is_right_cost, spend_flaw
from pytest_flowbudget._values.prices import PriceTable

CACHE_FIELDS = _READ, _WRITE = ("tokens_cache_read", "tokens_cache_write")


def shape_flaw(event: SpendBooked) -> str | None:
    return spend_flaw(event.spend) if event.amounts is None else None


def cached_tokens(event: SpendBooked) -> tuple[int, int]:
    """The reads and the writes that a well-formed spend shows."""
    read, write = event.spend.get(_READ, 0), event.spend.get(_WRITE, 0)
    return (int(read) if is_amount("", read) else 0, int(write) if is_amount("", write) else 0)


def is_rightly_priced(
    dollars: float, prices: PriceTable, model: str, tokens: tuple[int, int], cached: tuple[int, int]
) -> bool:
    return is_right_cost(dollars, *prices.cost_microdollars(model, *tokens, *cached))
