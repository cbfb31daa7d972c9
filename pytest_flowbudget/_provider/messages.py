"""Anthropic's Messages API."""

from collections.abc import Iterator
from functools import partial

from pytest_flowbudget._provider.exchange import Answer, Event, Json, Tokens

_ERROR_TYPES = {
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    529: "overloaded_error",
}


def body(answer: Answer) -> Json:
    reply = answer.reply
    content: list[Json] = [{"type": "text", "text": reply.text}] if reply.text else []
    if reply.tool is not None:
        called = {"id": answer.id("toolu_"), "name": reply.tool, "input": dict(reply.arguments)}
        content.append({"type": "tool_use", **called})
    return {
        "id": answer.id("msg_"),
        "type": "message",
        "role": "assistant",
        "model": answer.model,
        "content": content,
        "stop_reason": "end_turn" if reply.tool is None else "tool_use",
        "stop_sequence": None,
        **answer.usage_member(_usage),
    }


def events(answer: Answer) -> Iterator[Event]:
    whole = body(answer)
    opening: Json = (
        whole | {"content": [], "stop_reason": None} | answer.usage_member(_opening_usage)
    )
    yield _event("message_start", message=opening)
    for index, block in enumerate(whole["content"]):
        if block["type"] == "text":
            empty: Json = {"text": ""}
            deltas = [{"type": "text_delta", "text": piece} for piece in answer.reply.pieces]
        else:
            empty = {"input": {}}
            deltas = [{"type": "input_json_delta", "partial_json": answer.reply.arguments_text}]
        yield _event("content_block_start", index=index, content_block=block | empty)
        for delta in deltas:
            yield _event("content_block_delta", index=index, delta=delta)
        yield _event("content_block_stop", index=index)
    for to_come in reversed(range(answer.reply.running_totals)):
        stop = {"stop_reason": None if to_come else whole["stop_reason"], "stop_sequence": None}
        write = partial(_running_usage, to_come=to_come, with_input=answer.reply.repeats_input)
        yield _event("message_delta", delta=stop, **answer.usage_member(write))
    yield _event("message_stop")


def error(status: int, message: str) -> Json:
    kind = _ERROR_TYPES.get(status, "api_error" if status >= 500 else "invalid_request_error")
    return {"type": "error", "error": {"type": kind, "message": message}, "request_id": "req_0"}


def error_event(message: str) -> Event:
    return Event("error", error(529, message))


def token_count(tokens: int) -> Json:
    return {"input_tokens": tokens}


def model_list(names: list[str]) -> Json:
    fixed = {"type": "model", "created_at": "2026-01-01T00:00:00Z", "lifecycle": "active"}
    return {
        "data": [{"id": name, "display_name": name, **fixed} for name in names],
        "has_more": False,
        "first_id": names[0],
        "last_id": names[-1],
    }


def _event(name: str, **members: object) -> Event:
    return Event(name, {"type": name, **members}, is_content=name == "content_block_delta")


def _counts(tokens: Tokens) -> Json:
    return {
        "input_tokens": tokens.input,
        "cache_creation_input_tokens": tokens.cache_write,
        "cache_read_input_tokens": tokens.cache_read,
        **_output(tokens),
    }


def _output(tokens: Tokens) -> Json:
    details = {"output_tokens_details": {"thinking_tokens": tokens.reasoning}}
    return {"output_tokens": tokens.output, **(details if tokens.reasoning else {})}


def _usage(tokens: Tokens) -> Json:
    lifetimes = {"ephemeral_5m_input_tokens": tokens.cache_write, "ephemeral_1h_input_tokens": 0}
    return _counts(tokens) | {"cache_creation": lifetimes, "service_tier": "standard"}


def _opening_usage(tokens: Tokens) -> Json:
    return _usage(tokens._replace(output=min(tokens.output, 1), reasoning=0))


def _running_usage(tokens: Tokens, to_come: int, with_input: bool) -> Json:
    if to_come:
        tokens = tokens._replace(output=max(tokens.output - to_come, 0), reasoning=0)
    return _counts(tokens) if with_input else _output(tokens)
