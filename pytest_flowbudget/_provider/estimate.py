"""The fixed rule for tokens that nobody scripted: four bytes of UTF-8 make one."""

from collections.abc import Mapping
from typing import Any

BYTES_PER_TOKEN = 4
TOKENS_PER_IMAGE = 1000
_PROMPT_MEMBERS = (
    *("system", "instructions", "messages", "input", "tools", "functions"),
    *("response_format", "text", "output_config", "output_format"),
)
_IMAGE_TYPES = ("image", "image_url", "input_image")


def tokens_in_text(text: str) -> int:
    return -(-_size(text) // BYTES_PER_TOKEN)


def tokens_in_request(body: Mapping[str, Any]) -> int:
    """The keys and values of the system prompt, the messages, the tools and any output schema."""
    size = 0
    waiting = [body.get(name) for name in _PROMPT_MEMBERS]
    while waiting:
        value = waiting.pop()
        if isinstance(value, list):
            waiting += value
        elif isinstance(value, dict) and value.get("type") in _IMAGE_TYPES:
            size += TOKENS_PER_IMAGE * BYTES_PER_TOKEN
        elif isinstance(value, dict):
            waiting += [*value, *value.values()]
        elif value is not None:
            size += _size(str(value))
    return -(-size // BYTES_PER_TOKEN)


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))
