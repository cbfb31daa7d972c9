"""Token counts from the JSON that Claude Code and Codex print."""

import contextlib
import json
from collections.abc import Iterable, Iterator
from typing import Any

_Event = dict[str, Any]
_Counts = tuple[int, int]

# Claude reports cached input beside its input count; Codex reports it inside.
_CLAUDE_BY_MODEL = ("inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
_CLAUDE_MAIN_LOOP = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


def read_usage(cli: str, text: str) -> _Counts | None:
    """`(tokens_input, tokens_output)` from the output of `"claude"` or `"codex"`.

    Cached input and subagents are included. `None` means that the output does not say: a crash,
    a failed turn, or all zeros, which is how both programs report nothing.
    """
    if cli not in ("claude", "codex"):
        raise ValueError(f"cli must be 'claude' or 'codex', not {cli!r}")
    events = list(_events(text.removeprefix("\ufeff")))
    counts = _claude(events) if cli == "claude" else _codex(events)
    return counts if any(counts) else None


def _events(text: str) -> Iterator[_Event]:
    try:
        documents = [json.loads(text)]
    except ValueError:
        documents = []
        for line in text.split("\n"):
            with contextlib.suppress(ValueError):  # A log line, or one cut short by a crash.
                documents.append(json.loads(line))
    for document in documents:
        for event in document if isinstance(document, list) else [document]:
            if isinstance(event, dict):
                yield event


def _claude(events: list[_Event]) -> _Counts:
    results = [event for event in events if event.get("type") == "result"]
    for result in reversed(results):
        # modelUsage is cumulative, and the only count that includes subagents.
        by_model = result.get("modelUsage")
        usages = by_model.values() if isinstance(by_model, dict) else ()
        if any(counts := _sum(usages, _CLAUDE_BY_MODEL, "outputTokens")):
            return counts
    return _sum((result.get("usage") for result in results), _CLAUDE_MAIN_LOOP, "output_tokens")


def _codex(events: list[_Event]) -> _Counts:
    thread = ""
    running_totals: dict[str, object] = {}
    for event in events:
        if event.get("type") == "thread.started":
            thread = str(event.get("thread_id"))
        elif event.get("type") == "turn.completed":
            running_totals[thread] = event.get("usage")
    return _sum(running_totals.values(), ("input_tokens",), "output_tokens")


def _sum(usages: Iterable[object], input_keys: tuple[str, ...], output_key: str) -> _Counts:
    tokens_input = tokens_output = 0
    for usage in usages:
        if isinstance(usage, dict):
            tokens_input += sum(_count(usage, key) for key in input_keys)
            tokens_output += _count(usage, output_key)
    return tokens_input, tokens_output


def _count(usage: _Event, key: str) -> int:
    count = usage.get(key) or 0
    if type(count) is not int or count < 0:
        raise ValueError(f"{key} is {count!r}, which is no token count")
    return count
