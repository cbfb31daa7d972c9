"""The tokens of a prompt that nobody scripted: four bytes make one, plus its family's overheads."""

import math

from pytest_flowbudget._provider.families import Rules, rules_for
from pytest_flowbudget._provider.media import size_of
from pytest_flowbudget._provider.prompt import PARTS, Block, Prompt

BYTES_PER_TOKEN = 4
UNREADABLE_FILE = 1000


def tokens_in_text(text: str) -> int:
    return math.ceil(_bytes(text) / BYTES_PER_TOKEN)


def input_tokens(prompt: Prompt, rules: Rules | None = None) -> int:
    rules = rules or rules_for(prompt.model)
    return sum(by_part(prompt, block_sizes(prompt, rules), rules).values())


def by_part(prompt: Prompt, sizes: list[float], rules: Rules) -> dict[str, int]:
    exact = dict.fromkeys(PARTS, 0.0)
    for block, size in zip(prompt.blocks, sizes, strict=True):
        exact[block.part] += size
    if not prompt.dimensions:
        exact["messages"] += rules.per_request  # It opens the reply, and so is never cached.
    return {part: round(size) for part, size in exact.items() if round(size)}


def block_sizes(prompt: Prompt, rules: Rules) -> list[float]:
    """The tokens of each block. The hidden prompt for tools is counted with the first tool."""
    if prompt.dimensions:
        return [block.tokens or tokens_in_text(block.text) for block in prompt.blocks]
    sizes = [_block_size(block, rules) for block in prompt.blocks]
    if sizes and prompt.blocks[0].kind == "tool":
        sizes[0] += rules.for_tools
        if prompt.tool_choice not in ("auto", "none"):
            sizes[0] += rules.for_forced_tool
        if prompt.is_chat:
            sizes[0] += rules.for_tools_in_chat
    # A system prompt is framed as a message, also in the APIs where it is none.
    first = next((n for n, block in enumerate(prompt.blocks) if block.role), None)
    if first is not None and not prompt.blocks[first].opens_message:
        sizes[first] += rules.per_message
    return sizes


def _block_size(block: Block, rules: Rules) -> float:
    opening = rules.per_message if block.opens_message else 0
    if block.tokens is not None:
        return opening + block.tokens
    if block.part == "files":
        return opening + _file_size(block, rules)
    size = _bytes(block.text) / BYTES_PER_TOKEN
    if block.kind == "tool":
        return size * rules.tool_rate
    if block.kind == "schema":
        return size * rules.schema_rate + rules.for_schema
    framing = rules.per_result if block.kind == "result" else 0
    return opening + framing + size * rules.text_rate


def _file_size(block: Block, rules: Rules) -> float:
    size = size_of(block.text)
    if size.pixels:
        return rules.image(*size.pixels, block.detail)
    if size.seconds:
        return size.seconds * rules.audio_second
    if size.text_bytes is not None:
        text = size.text_bytes / BYTES_PER_TOKEN * rules.text_rate
        if not size.pages:
            return text
        return size.pages * rules.pdf_page + (text if rules.bills_pdf_text else 0)
    # Its pixels are not known, but its detail and the model's rule still are.
    return rules.image(1024, 1024, block.detail) if block.kind == "image" else UNREADABLE_FILE


def _bytes(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode(errors="replace"))
