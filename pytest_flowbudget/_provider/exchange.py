"""A request, the reply scripted for it, and the record of the two."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from pytest_flowbudget._provider.prompt import Prompt

Json = dict[str, Any]
Ending = Literal["done", "length", "refusal"]


class Tokens(NamedTuple):
    """The first four do not overlap: `input` is the uncached part.

    `reasoning` is in `output`, and `cache_write_1h` in `cache_write`.
    """

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    reasoning: int = 0
    cache_write_1h: int = 0

    @property
    def all_input(self) -> int:
        return self.input + self.cache_read + self.cache_write

    @property
    def total(self) -> int:
        return self.all_input + self.output


class CallSite(NamedTuple):
    file: str
    line: int
    function: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line} in {self.function}"


@dataclass(frozen=True)
class Request:
    """A request that is billed. `number` counts them from 0, in the order of their arrival."""

    number: int
    api: str
    # Whose API it is: "openai", "anthropic", "google" or "aws".
    vendor: str
    body: Json
    prompt: Prompt
    estimated_input: int
    # Where it was meant to go, without the query. That decides whose prices apply.
    host: str = ""
    path: str = ""
    call_site: CallSite | None = None

    @property
    def model(self) -> str:
        return self.prompt.model

    @property
    def stream(self) -> bool:
        return self.prompt.stream

    @property
    def max_tokens(self) -> int | None:
        return self.prompt.max_tokens

    @property
    def hides_usage(self) -> bool:
        return self.prompt.hides_usage

    @property
    def is_embedding(self) -> bool:
        return self.prompt.dimensions is not None

    @property
    def offers_tools(self) -> bool:
        return self.prompt.tool_choice != "none" and any(
            block.kind == "tool" for block in self.prompt.blocks
        )


class ToolCall(NamedTuple):
    """`arguments` may be a string, which need not parse, as when a reply was cut short."""

    name: str
    arguments: Mapping[str, Any] | str

    @property
    def text(self) -> str:
        given = self.arguments
        return given if isinstance(given, str) else json.dumps(dict(given))

    @property
    def parsed(self) -> Json:
        """For the APIs that can only give an object."""
        return {} if isinstance(self.arguments, str) else dict(self.arguments)


@dataclass(frozen=True)
class Reply:
    """What to answer. A count left at `None` is estimated, from the request or from the text."""

    text: str = "Done."
    tools: tuple[ToolCall, ...] = ()
    ending: Ending = "done"
    # Messages only: a tool of the vendor's has paused the turn, and the caller is to send it back.
    pauses_turn: bool = False
    # The uncached part. If it is given, the provider's own cache has no say.
    tokens_input: int | None = None
    tokens_output: int | None = None
    tokens_cache_read: int | None = None
    tokens_cache_write: int | None = None
    tokens_reasoning: int = 0
    # Any other status is an error with `text` as its message, and is not billed.
    status: int = 200
    # With status 400: the vendor's own error for a prompt that is too long.
    too_long: bool = False
    # The name in the reply, if it is not the one asked for.
    model: str | None = None
    # The bill is the same whatever the reply says of it.
    usage: Literal["shown", "missing", "null", "negative"] = "shown"
    # After its first piece of text a stream may wait, and may end: cleanly or with an error event.
    stall_s: float = 0
    cut: Literal["end", "error"] | None = None
    # Above 1, a Messages stream has so many `message_delta` events with the running totals, and a
    # Chat stream has them in every chunk.
    running_totals: int = 1
    # Whether a `message_delta` repeats the input, which that API leaves optional.
    repeats_input: bool = True

    @property
    def pieces(self) -> list[str]:
        """The text as a stream gives it: in two parts, so that it can break in the middle."""
        middle = (len(self.text) + 1) // 2
        return [piece for piece in (self.text[:middle], self.text[middle:]) if piece]


Script = Callable[[Request], Reply]


@dataclass
class Call:
    """One request as the provider recorded it. It has no `reply` while the script holds it."""

    request: Request
    # How many calls had ended when this one arrived. Calls in flight together share the number.
    ended_before: int
    reply: Reply | None = None
    billed: Tokens = Tokens()
    # Set just before the last bytes are sent, so a caller that has its reply finds it set.
    ended: bool = False


class Event(NamedTuple):
    """One piece of a stream. A stream stalls or is cut after the first that `is_content`."""

    name: str | None
    data: Json | str
    is_content: bool = False


@dataclass(frozen=True)
class Answer:
    """What each API's module writes in its own form."""

    request: Request
    reply: Reply
    billed: Tokens

    @property
    def model(self) -> str:
        return self.reply.model or self.request.model

    @property
    def ending(self) -> Ending | Literal["tools"]:
        return "tools" if self.reply.tools and self.reply.ending == "done" else self.reply.ending

    def id(self, prefix: str, index: int = 0) -> str:
        return f"{prefix}{index:04}{self.request.number:020}"

    def usage_member(self, write: Callable[[Tokens], Json], name: str = "usage") -> Json:
        """`{name: ...}` as the reply is scripted to show it, to be merged into a body."""
        if self.reply.usage == "missing":
            return {}
        if self.reply.usage == "null":
            return {name: None}
        sign = -1 if self.reply.usage == "negative" else 1
        return {name: write(Tokens(*(sign * count for count in self.billed)))}
