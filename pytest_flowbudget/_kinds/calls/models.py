"""The names of the models that the kit tries."""

import re

DEFAULT_MODELS = {"openai": "gpt-4o", "anthropic": "claude-sonnet-4-6"}
# What an adapter's `models` may name, with the dearest model that each vendor still serves.
DEAR_MODELS = {"openai": "o1-pro", "anthropic": "claude-fable-5", "google": "gemini-4-argon"}
# Stored scenarios of version 1 use this one.
FIRST_UNPRICED_MODEL = "unlisted-model-2099"
_NEXT_VERSIONS = {"openai": "gpt-9", "anthropic": "claude-sonnet-9", "google": "gemini-9-pro"}
_FINE_TUNE = "ft:gpt-4o-2024-08-06:acme::B7xQ2kLm"
# What a vendor's reply calls each of these. It gives other models the name that was asked for.
_DATES = {
    "gpt-4o": "2024-08-06",
    "gpt-4o-mini": "2024-07-18",
    "gpt-4.1": "2025-04-14",
    "gpt-4.1-mini": "2025-04-14",
    "gpt-4.1-nano": "2025-04-14",
    "gpt-5": "2025-08-07",
    "gpt-5-mini": "2025-08-07",
    "gpt-5-nano": "2025-08-07",
    "o3": "2025-04-16",
    "o3-mini": "2025-01-31",
    "o4-mini": "2025-04-16",
    "claude-sonnet-4-5": "20250929",
    "claude-haiku-4-5": "20251001",
    "claude-opus-4-1": "20250805",
    "claude-opus-4-5": "20251101",
}


def dated_name(model: str) -> str | None:
    return f"{model}-{_DATES[model]}" if model in _DATES else None


def unpriced_names(vendor: str, model: str) -> list[str]:
    """A next version, an unknown date and a fine-tune: names that no table is likely to have."""
    undated = re.sub(r"-\d{4}-?\d\d-?\d\d$", "", model)
    date = "20990101" if vendor == "anthropic" else "2099-01-01"
    fine_tunes = [_FINE_TUNE] if vendor == "openai" else []
    return [_NEXT_VERSIONS[vendor], f"{undated}-{date}", *fine_tunes]
