"""What a request asks of a model, in one form for every API. The bill is worked out from this."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Literal

Kind = Literal["tool", "schema", "text", "result", "image", "file"]
# How long a breakpoint asks the cache to last, if not for the usual "short" time.
LONG_LIFETIMES = ("1h", "12h")
PARTS = ("system", "tools", "messages", "files")
# What a vendor takes out of a request before the model reads it.
_NOT_READ = re.compile(r"type|role|status|(.*_)?id|.*Id|.*[sS]ignature|.*(crypted|dacted).*|data")


@dataclass(frozen=True, slots=True)
class Block:
    """One piece of a prompt. The `text` of an image or a file is its base64, or its address."""

    kind: Kind
    text: str
    role: str = ""
    opens_message: bool = False
    # A cache breakpoint at its end.
    cache: str | None = None
    # How closely the model is to look at an image or a file.
    detail: str = ""
    # What the API sends beside it that lets the model spend more, as in `Prompt.options`.
    options: tuple[tuple[str, Any], ...] = ()
    # Its size, where that is known and need not be estimated.
    tokens: int | None = None

    @property
    def part(self) -> str:
        if self.kind in ("tool", "schema"):
            return "tools"
        if self.kind in ("image", "file"):
            return "files"
        return "system" if self.role == "system" else "messages"


@dataclass(frozen=True)
class Prompt:
    """`blocks` are in the order in which a cache reads them: tools, system prompt, messages."""

    model: str
    blocks: tuple[Block, ...] = ()
    stream: bool = False
    # The settings that let a model spend more, under the same names for every API.
    options: dict[str, Any] = field(default_factory=dict)
    # "auto", or "none", or what the model is made to call.
    tool_choice: str = "auto"
    # A breakpoint after the last block, and whether to have none but those that are marked.
    cache_all: str | None = None
    cache_marked_only: bool = False
    # Requests with different keys do not share a cache.
    cache_key: str = ""
    # The number of the request, or the name of the conversation, that the vendor is to put first.
    continues: int | str | None = None
    # For an embedding, the size of its vectors. Each block is then a text to embed.
    dimensions: int | None = None
    # Whether the reply will say nothing of its usage, as the caller did not ask.
    hides_usage: bool = False
    # Chat Completions tells some models more about their tools than other APIs do.
    is_chat: bool = False

    def __post_init__(self) -> None:
        self.options.update(option for block in self.blocks for option in block.options)

    @property
    def max_tokens(self) -> int | None:
        cap = self.options.get("max_tokens")
        return cap if type(cap) is int else None

    @property
    def choices(self) -> int:
        return int(self.options.get("n", 1))

    @property
    def text(self) -> str:
        """The system prompt and the messages."""
        return "\n".join(b.text for b in self.blocks if b.part in ("system", "messages"))

    @property
    def long_lifetime(self) -> str | None:
        asked = {self.cache_all, *(block.cache for block in self.blocks)}
        return next((each for each in LONG_LIFETIMES if each in asked), None)

    @property
    def first_message(self) -> int:
        return next((n for n, b in enumerate(self.blocks) if b.opens_message), len(self.blocks))

    def after(self, history: Iterable[Block]) -> "Prompt":
        """With a stored conversation in front of its own messages."""
        first = self.first_message
        return replace(self, blocks=(*self.blocks[:first], *history, *self.blocks[first:]))


def message(role: str, blocks: Iterable[Block]) -> Iterator[Block]:
    for number, block in enumerate(blocks):
        yield replace(block, role=role, opens_message=number == 0)


def system(blocks: Iterable[Block]) -> Iterator[Block]:
    return (replace(block, role="system") for block in blocks)


def marked(blocks: Iterable[Block], cache: str | None) -> list[Block]:
    """With a breakpoint after the last, if `cache` is one."""
    listed = list(blocks)
    if cache and listed:
        listed[-1] = replace(listed[-1], cache=cache)
    return listed


def cited(blocks: list[Block], is_cited: object) -> list[Block]:
    return [replace(b, options=(("citations", True),)) for b in blocks] if is_cited else blocks


def tool(name: object, description: object, parameters: object) -> Block:
    members = {"name": name, "description": description, "parameters": parameters}
    return Block("tool", as_json({key: value for key, value in members.items() if value}))


def tool_call(name: object, arguments: object) -> Block:
    return Block("text", f"{name}{arguments if isinstance(arguments, str) else as_json(arguments)}")


def tool_result(blocks: Iterable[Block]) -> list[Block]:
    listed = list(blocks)
    if listed and listed[0].kind == "text":
        return [replace(listed[0], kind="result"), *listed[1:]]
    return [Block("result", ""), *listed]


def other(value: object) -> Block:
    """A kind of content that its API's reader does not know: whatever the model would read."""
    words, waiting = [], [value]
    while waiting:
        value = waiting.pop()
        if isinstance(value, dict):
            waiting += [inner for key, inner in value.items() if not _NOT_READ.fullmatch(key)][::-1]
        elif isinstance(value, list):
            waiting += value[::-1]
        elif value is not None:
            words.append(str(value))
    return Block("text", " ".join(words))


def as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
