"""Token counts from the JSON that Claude Code and Codex print."""

import contextlib
import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from pytest_flowbudget.engine._attempt import Attempt

_Event = dict[str, Any]


class _Counts(NamedTuple):
    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0


# What each format calls those four.
_CLAUDE_BY_MODEL = (
    "inputTokens",
    "outputTokens",
    "cacheReadInputTokens",
    "cacheCreationInputTokens",
)
_CLAUDE_MAIN_LOOP = (
    "input_tokens",
    "output_tokens",
    "cache_read_input_tokens",
    "cache_creation_input_tokens",
)
_CODEX = ("input_tokens", "output_tokens", "cached_input_tokens", "cache_write_input_tokens")


class _Unknown(Exception):
    """Something was spent that the output has no count for."""


def read_usage(cli: str, text: str) -> tuple[int, int] | None:
    """`(tokens_input, tokens_output)` from the output of `"claude"` or `"codex"`.

    Cached input is included. `None` means that the output does not give the whole of it: a crash,
    a failed last turn, a missing count, or all zeros, which is how both programs report nothing.
    """
    counts = _read(cli, text)
    return None if counts is None else (counts.input, counts.output)


def read_attempt(cli: str, text: str, ok: bool = True) -> Attempt:
    """The same as a worker's report, with the cache counts. Unknown usage gives no counts."""
    return Attempt(ok, *_read(cli, text) or ())


def _read(cli: str, text: str) -> _Counts | None:
    if cli not in ("claude", "codex"):
        raise ValueError(f"cli must be 'claude' or 'codex', not {cli!r}")
    events = _events(text.removeprefix("\ufeff"))
    try:
        counts = _claude(events) if cli == "claude" else _codex(events)
    except _Unknown:
        return None
    return counts if counts.input or counts.output else None


def _events(text: str) -> Iterator[_Event]:
    try:
        documents = [json.loads(text)]
    except (ValueError, RecursionError):
        documents = []
        for line in text.split("\n"):
            # A log line, or one cut short by a crash.
            with contextlib.suppress(ValueError, RecursionError):
                documents.append(json.loads(line))
    for document in documents:
        for event in document if isinstance(document, list) else [document]:
            if isinstance(event, dict):
                yield event


def _claude(events: Iterable[_Event]) -> _Counts:
    """A conversation is a session up to a reset. Each has a running total of its own."""
    resets: Counter[str] = Counter()
    conversations: dict[tuple[str, int], list[_Event]] = defaultdict(list)
    for event in events:
        session = str(event.get("session_id"))
        if event.get("type") == "conversation_reset":
            resets[session] += 1
        elif event.get("type") == "result" or (
            event.get("type") == "assistant" and "session_id" in event
        ):
            conversations[session, resets[session]].append(event)
    counts = _sum(map(_conversation_total, conversations.values()))
    # Claude reports cached input beside its input count; Codex reports it inside.
    return counts._replace(input=counts.input + counts.cache_read + counts.cache_write)


def _conversation_total(events: list[_Event]) -> _Counts:
    results = [event for event in events if event["type"] == "result"]
    if not results:
        raise _Unknown
    for result in reversed(results):
        # modelUsage is cumulative, and the only count that includes subagents.
        by_model = result.get("modelUsage")
        usages = by_model.values() if isinstance(by_model, dict) else ()
        if any(counts := _sum(_counts(usage, _CLAUDE_BY_MODEL) for usage in usages)):
            return counts
    return _sum(_counts(result.get("usage"), _CLAUDE_MAIN_LOOP) for result in results)


def _codex(events: Iterable[_Event]) -> _Counts:
    thread = ""
    running_totals: dict[str, _Counts] = {}
    unreported: set[str] = set()
    for event in events:
        if event.get("type") == "thread.started":
            thread = str(event.get("thread_id"))
        elif event.get("type") in ("turn.started", "turn.failed"):
            unreported.add(thread)
        elif event.get("type") == "turn.completed":
            unreported.discard(thread)
            if any(counts := _counts(event.get("usage"), _CODEX)):
                running_totals[thread] = counts
    if unreported:
        raise _Unknown
    return _sum(running_totals.values())


def _sum(all_counts: Iterable[_Counts]) -> _Counts:
    return _Counts(*map(sum, zip(*all_counts, strict=True)))


def _counts(usage: object, keys: tuple[str, ...]) -> _Counts:
    if not isinstance(usage, dict) or not usage:
        return _Counts()
    if any(usage.get(key) is None for key in keys[:2]):  # Only the cache counts are optional.
        raise _Unknown
    return _Counts(*(_count(usage, key) for key in keys))


def _count(usage: _Event, key: str) -> int:
    count = usage.get(key) or 0
    if type(count) is not int or count < 0:
        raise ValueError(f"{key} is {count!r}, which is no token count")
    return count
