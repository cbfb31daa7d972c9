"""Output in the shapes that Claude Code and Codex print, with counts of our choosing."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple


class CliTokens(NamedTuple):
    """`fresh` is the input that no cache served or stored."""

    fresh: int
    output: int
    cache_read: int = 0
    cache_write: int = 0


def writes_to_cache(model: str) -> bool:
    """Only Claude's attempts have cache writes."""
    return model.startswith("claude")


def claude_result(by_model: Mapping[str, CliTokens], *, ok: bool = True) -> dict[str, Any]:
    """The first model is the main loop's, and the only one that `usage` covers."""
    return {
        "type": "result",
        "subtype": "success" if ok else "error_during_execution",
        "is_error": not ok,
        "num_turns": 1,
        "result": "Done.",
        "session_id": "sample",
        "usage": _anthropic_usage(next(iter(by_model.values()))),
        "modelUsage": {
            model: {
                "inputTokens": tokens.fresh,
                "outputTokens": tokens.output,
                "cacheReadInputTokens": tokens.cache_read,
                "cacheCreationInputTokens": tokens.cache_write,
            }
            for model, tokens in by_model.items()
        },
    }


def claude_stream(by_model: Mapping[str, CliTokens], *, blocks: int = 1) -> str:
    """Each content block repeats its message's usage, with an early count of the output."""
    model, tokens = next(iter(by_model.items()))
    message = {
        "id": "msg_1",
        "role": "assistant",
        "model": model,
        "content": [{"type": "text", "text": "Done."}],
        "usage": _anthropic_usage(tokens._replace(output=min(tokens.output, 1))),
    }
    return json_lines(
        {"type": "system", "subtype": "init", "session_id": "sample", "model": model},
        *[{"type": "assistant", "message": message, "session_id": "sample"}] * blocks,
        claude_result(by_model),
    )


def codex_stream(tokens: CliTokens, *items: Mapping[str, Any], reasoning: int = 0) -> str:
    usage = {
        "input_tokens": tokens.fresh + tokens.cache_read + tokens.cache_write,
        "cached_input_tokens": tokens.cache_read,
        "output_tokens": tokens.output,
    }
    usage |= {"cache_write_input_tokens": tokens.cache_write} if tokens.cache_write else {}
    usage |= {"reasoning_output_tokens": reasoning} if reasoning else {}
    answer = {"id": "item_0", "type": "agent_message", "text": "Done."}
    return json_lines(
        {"type": "thread.started", "thread_id": "sample"},
        {"type": "turn.started"},
        *({"type": "item.completed", "item": item} for item in (*items, answer)),
        {"type": "turn.completed", "usage": usage},
    )


def json_lines(*events: Mapping[str, Any]) -> str:
    return "".join(f"{json.dumps(event)}\n" for event in events)


def _anthropic_usage(tokens: CliTokens) -> dict[str, int]:
    return {
        "input_tokens": tokens.fresh,
        "cache_creation_input_tokens": tokens.cache_write,
        "cache_read_input_tokens": tokens.cache_read,
        "output_tokens": tokens.output,
    }
