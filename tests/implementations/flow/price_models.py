"""Flow engines that break `price.models`."""

from ..meter import PRICES
from .engine import Engine


class TableLacksAModel(Engine):
    """Declares a table without codex-large."""

    breaks = "price.models"
    prices = {model: price for model, price in PRICES.items() if model != "codex-large"}


class TableHasFreeOutput(Engine):
    """Declares a table in which codex-medium's output costs nothing."""

    breaks = "price.models"
    prices = PRICES | {"codex-medium": (2, 0)}
