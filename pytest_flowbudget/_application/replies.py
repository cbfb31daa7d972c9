"""Reading a reply as a test writes it."""

import difflib
import json
from collections.abc import Mapping
from typing import Any

from pytest_flowbudget._provider.exchange import Reply, ToolCall
from pytest_flowbudget._values.entries import is_amount
from pytest_flowbudget._values.text import brief

_CACHED = ("tokens_cache_read", "tokens_cache_write")
_COUNTS = ("tokens_input", "tokens_output", *_CACHED, "tokens_reasoning")
_KEYS = ("text", "tool", "arguments", "tools", *_COUNTS, "status", "when")


def read_reply(given: object) -> Reply:
    """Raises `ValueError` with the end of a sentence that begins "reply N"."""
    if isinstance(given, str):
        return Reply(given)
    if isinstance(given, list | tuple):
        raise ValueError(f"is {brief(given)}. Pass each reply as an argument of its own")
    if not isinstance(given, Mapping):
        raise ValueError(f"is {brief(given)}, but must be a text or a dict, or a function")
    _check_members(given, _KEYS)
    fields: dict[str, Any] = {key: int(given[key]) for key in (*_COUNTS, "status") if key in given}
    if "tokens_input" in fields:
        fields["tokens_input"] = _uncached_input(fields)
    if "tokens_output" in fields and fields.get("tokens_reasoning", 0) > fields["tokens_output"]:
        raise ValueError("has more tokens_reasoning than tokens_output, of which they are a part")
    tools = _tool_calls(given)
    if fields.get("status", 200) != 200:
        return Reply(given.get("text", "The test scripted this error."), **fields)
    return Reply(given.get("text", "" if tools else Reply.text), tools, **fields)


def _tool_calls(given: Mapping[str, Any]) -> tuple[ToolCall, ...]:
    if "tools" in given and given.keys() & {"tool", "arguments"}:
        raise ValueError("has tools, and also a tool or its arguments. Put every call in tools")
    if "arguments" in given and "tool" not in given:
        raise ValueError("has arguments, but no tool")
    for call in given.get("tools", ()):
        _check_members(call, ("tool", "arguments"))
    calls = [given] if "tool" in given else given.get("tools", ())
    return tuple(ToolCall(call["tool"], call.get("arguments", {})) for call in calls)


def _check_members(given: Mapping[str, Any], keys: tuple[str, ...]) -> None:
    for key, value in given.items():
        if key not in keys:
            near = difflib.get_close_matches(str(key), keys, 1)
            hint = f"Did you mean {near[0]!r}? " if near else ""
            raise ValueError(f"has the key {brief(key)}. {hint}The keys are {', '.join(keys)}")
        if wanted := _wanted_instead(key, value):
            raise ValueError(f"has {key} {brief(value)}, which must be {wanted}")


def _wanted_instead(key: str, value: Any) -> str | None:
    if key in _COUNTS:
        return None if is_amount("tokens_input", value) else "a whole number, zero or more"
    if key == "status":
        is_known = isinstance(value, int) and (value == 200 or 400 <= value < 600)
        return None if is_known else "200, or an HTTP error from 400 to 599"
    if key == "tools":
        is_list = isinstance(value, list | tuple)
        are_calls = is_list and all(isinstance(c, Mapping) and "tool" in c for c in value)
        return None if are_calls else 'a list of {"tool": name, "arguments": {...}}'
    if key == "arguments":
        try:
            json.dumps({**value})
        except (TypeError, ValueError):
            return "a dict that JSON can hold"
        return None
    return None if isinstance(value, str) else "a string"


def _uncached_input(fields: Mapping[str, int]) -> int:
    cached = sum(fields.get(name, 0) for name in _CACHED)
    if cached > fields["tokens_input"]:
        raise ValueError(
            f"has {cached:,} cached tokens, but tokens_input {fields['tokens_input']:,}. "
            "tokens_input is all the input, with its cache reads and writes"
        )
    return fields["tokens_input"] - cached
