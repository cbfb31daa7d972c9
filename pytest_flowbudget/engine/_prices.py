"""The frozen price table."""

from collections.abc import Mapping
from types import MappingProxyType

# (input, output) in dollars per million tokens, which is also microdollars per token.
# Rows are only ever added: stored journals were priced with these.
PRICES: Mapping[str, tuple[int, int]] = MappingProxyType(
    {
        "claude-sonnet-4-6": (3, 15),
        "claude-opus-4-7": (5, 25),
        "codex-medium": (2, 8),
        "codex-large": (5, 20),
    }
)

# (read, write) in the same unit. A write is at the price of Anthropic's five-minute cache.
# A model with no row pays its input rate for both.
CACHE_PRICES: Mapping[str, tuple[float, float]] = MappingProxyType(
    {
        "claude-sonnet-4-6": (0.30, 3.75),
        "claude-opus-4-7": (0.50, 6.25),
    }
)
