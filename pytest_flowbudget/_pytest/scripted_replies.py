"""The replies that a test scripts: reading them, and handing them out."""

import difflib
import json
import threading
from collections.abc import Mapping, Sequence
from typing import Any

from pytest_flowbudget._provider.exchange import Reply, Request, ToolCall
from pytest_flowbudget._values.entries import is_amount
from pytest_flowbudget._values.text import brief

_COUNTS = ("tokens_input", "tokens_output", "tokens_cache_read", "tokens_cache_write")
_KEYS = ("text", "tool", "arguments", *_COUNTS, "status")
_GATHERING_S = 0.05
_LONGEST_LOOP = 100
_ENDLESS = Reply(
    f"The script's last reply is a tool call, and has been repeated {_LONGEST_LOOP} times in one "
    "conversation. End the script with a text.",
    status=400,
)


class Script:
    """Hands out the replies in order, and the last one from then on.

    While they still differ, a request waits a moment for others. Those that are then in flight
    together are served in the order of their content, so that a race does not choose who gets what.
    """

    def __init__(self, replies: Sequence[Reply] = ()) -> None:
        self._replies = list(replies) or [Reply()]
        self._repeats = 0
        self._changed = threading.Condition()
        self._waiting: list[Request] = []
        self._given: dict[int, Reply] = {}

    def __call__(self, request: Request) -> Reply:
        with self._changed:
            if all(reply == self._replies[0] for reply in self._replies):
                return self._next(request)
            self._waiting.append(request)
            self._changed.notify_all()
            while request.number not in self._given:
                if not self._changed.wait(_GATHERING_S):
                    self._serve_waiting()
            return self._given.pop(request.number)

    def _serve_waiting(self) -> None:
        self._waiting.sort(key=lambda r: (r.estimated_input, json.dumps(r.body, sort_keys=True)))
        self._given |= {request.number: self._next(request) for request in self._waiting}
        self._waiting.clear()
        self._changed.notify_all()

    def _next(self, request: Request) -> Reply:
        if len(self._replies) > 1:
            return self._replies.pop(0)
        self._repeats += 1
        history = request.body.get("messages") or request.body.get("input")
        turns = len(history) // 2 if isinstance(history, list) else 0
        is_endless = self._replies[0].tools and min(self._repeats, turns) >= _LONGEST_LOOP
        return _ENDLESS if is_endless else self._replies[0]


def read_reply(given: object) -> Reply:
    """Raises `ValueError` with the end of a sentence that begins "reply N"."""
    if isinstance(given, str):
        return Reply(given)
    if not isinstance(given, Mapping):
        hint = ". Pass each reply as an argument of its own" * isinstance(given, list | tuple)
        raise ValueError(f"is {brief(given)}, but must be a text or a dict{hint}")
    for key, value in given.items():
        if key not in _KEYS:
            near = difflib.get_close_matches(str(key), _KEYS, 1)
            hint = f"Did you mean {near[0]!r}? " if near else ""
            raise ValueError(f"has the key {brief(key)}. {hint}The keys are {', '.join(_KEYS)}")
        if wanted := _wanted_instead(key, value):
            raise ValueError(f"has {key} {brief(value)}, which must be {wanted}")
    if "arguments" in given and "tool" not in given:
        raise ValueError("has arguments, but no tool")
    fields: dict[str, Any] = {k: int(v) if k in _COUNTS else v for k, v in given.items()}
    if "tool" in fields:
        fields.setdefault("text", "")
        fields["tools"] = (ToolCall(fields.pop("tool"), fields.pop("arguments", {})),)
    elif fields.get("status", 200) != 200:
        fields.setdefault("text", "The test scripted this error.")
    if "tokens_input" in fields:
        fields["tokens_input"] = _uncached_input(fields)
    return Reply(**fields)


def _wanted_instead(key: str, value: Any) -> str | None:
    if key in _COUNTS:
        return None if is_amount(key, value) else "a whole number, zero or more"
    if key == "status":
        is_known = isinstance(value, int) and (value == 200 or 400 <= value < 600)
        return None if is_known else "200, or an HTTP error from 400 to 599"
    if key == "arguments":
        try:
            json.dumps({**value})
        except (TypeError, ValueError):
            return "a dict that JSON can hold"
        return None
    return None if isinstance(value, str) else "a string"


def _uncached_input(fields: Mapping[str, int]) -> int:
    cached = fields.get("tokens_cache_read", 0) + fields.get("tokens_cache_write", 0)
    if cached > fields["tokens_input"]:
        raise ValueError(
            f"has {cached:,} cached tokens, but tokens_input {fields['tokens_input']:,}. "
            "tokens_input is all the input, with its cache reads and writes"
        )
    return fields["tokens_input"] - cached
