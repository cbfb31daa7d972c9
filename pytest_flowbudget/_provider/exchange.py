"""A request, the reply scripted for it, and the record of the two."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from pytest_flowbudget._provider.estimate import tokens_in_text

Json = dict[str, Any]


class Tokens(NamedTuple):
    """The first four do not overlap: `input` is the uncached part. `reasoning` is in `output`."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    reasoning: int = 0

    @property
    def all_input(self) -> int:
        return self.input + self.cache_read + self.cache_write

    @property
    def total(self) -> int:
        return self.all_input + self.output


@dataclass(frozen=True)
class Request:
    """A request for a reply. `number` counts them from 0, in the order of their arrival."""

    number: int
    api: str
    body: Json
    estimated_input: int

    @property
    def model(self) -> str:
        return str(self.body["model"])

    @property
    def stream(self) -> bool:
        return bool(self.body.get("stream"))

    @property
    def max_tokens(self) -> int | None:
        names = ("max_tokens", "max_completion_tokens", "max_output_tokens")
        return next((self.body[name] for name in names if type(self.body.get(name)) is int), None)

    @property
    def hides_usage(self) -> bool:
        """A Chat Completions stream has usage only if the request asks for it."""
        options = self.body.get("stream_options")
        asked = isinstance(options, dict) and options.get("include_usage")
        return self.api == "chat" and self.stream and not asked


@dataclass(frozen=True)
class Reply:
    """What to answer. A count left at `None` is estimated, from the request or from the text."""

    text: str = "Done."
    tool: str | None = None
    arguments: Mapping[str, Any] = field(default_factory=dict)
    tokens_input: int | None = None
    tokens_output: int | None = None
    tokens_cache_read: int = 0
    tokens_cache_write: int = 0
    tokens_reasoning: int = 0
    # Any other status is an error with `text` as its message, and is not billed.
    status: int = 200
    # The name in the reply, if it is not the one asked for.
    model: str | None = None
    # The bill is the same whatever the reply says of it.
    usage: Literal["shown", "missing", "null", "negative"] = "shown"
    # After its first piece of text a stream may wait, and may end: cleanly or with an error event.
    stall_s: float = 0
    cut: Literal["end", "error"] | None = None
    # Messages streams only: how many `message_delta` events carry the running totals, and whether
    # they repeat the input, which that API leaves optional.
    running_totals: int = 1
    repeats_input: bool = True

    def billed(self, request: Request) -> Tokens:
        if self.status != 200:
            return Tokens()
        cached = self.tokens_cache_read + self.tokens_cache_write
        uncached, output = self.tokens_input, self.tokens_output
        if uncached is None:
            uncached = max(request.estimated_input - cached, 0)
        if output is None:
            called = "" if self.tool is None else self.tool + self.arguments_text
            output = tokens_in_text(self.text + called) + self.tokens_reasoning
        return Tokens(
            uncached, output, self.tokens_cache_read, self.tokens_cache_write, self.tokens_reasoning
        )

    @property
    def arguments_text(self) -> str:
        return json.dumps(dict(self.arguments))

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
    """One server-sent event. A stream stalls or is cut after the first that `is_content`."""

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

    def id(self, prefix: str) -> str:
        """Of one length, since a conversation's size must not depend on the order of requests."""
        return f"{prefix}{self.request.number:024}"

    def usage_member(self, write: Callable[[Tokens], Json]) -> Json:
        """`{"usage": ...}` as the reply is scripted to show it, to be merged into a body."""
        if self.reply.usage == "missing":
            return {}
        if self.reply.usage == "null":
            return {"usage": None}
        sign = -1 if self.reply.usage == "negative" else 1
        return {"usage": write(Tokens(*(sign * count for count in self.billed)))}
