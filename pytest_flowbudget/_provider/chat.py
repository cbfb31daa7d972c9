"""OpenAI's Chat Completions API, and the errors and the model list that Responses shares."""

from collections.abc import Iterator

from pytest_flowbudget._provider.exchange import Answer, Event, Json, Tokens

CREATED = 1_767_225_600


def body(answer: Answer) -> Json:
    message: Json = {"role": "assistant", "content": answer.reply.text, "refusal": None}
    if answer.reply.tool is not None:
        message |= {"content": answer.reply.text or None, "tool_calls": [_tool_call(answer)]}
    choice = {"index": 0, "message": message, "finish_reason": _finish_reason(answer)}
    return _envelope(answer, "chat.completion", [choice]) | answer.usage_member(_usage)


def events(answer: Answer) -> Iterator[Event]:
    def chunk(delta: Json, finish_reason: str | None = None, is_content: bool = False) -> Event:
        choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
        usage = {} if answer.request.hides_usage else {"usage": None}
        return Event(None, _envelope(answer, "chat.completion.chunk", [choice]) | usage, is_content)

    yield chunk({"role": "assistant", "content": ""})
    for piece in answer.reply.pieces:
        yield chunk({"content": piece}, is_content=True)
    if answer.reply.tool is not None:
        yield chunk({"tool_calls": [{"index": 0, **_tool_call(answer)}]}, is_content=True)
    yield chunk({}, _finish_reason(answer))
    usage = answer.usage_member(_usage)
    if usage and not answer.request.hides_usage:
        yield Event(None, _envelope(answer, "chat.completion.chunk", []) | usage)
    yield Event(None, "[DONE]")


def error(status: int, message: str) -> Json:
    kind = "server_error" if status >= 500 else "invalid_request_error"
    kind, code = ("requests", "rate_limit_exceeded") if status == 429 else (kind, None)
    return {"error": {"message": message, "type": kind, "param": None, "code": code}}


def error_event(message: str) -> Event:
    return Event(None, error(500, message))


def model_list(names: list[str]) -> Json:
    fixed = {"object": "model", "created": CREATED, "owned_by": "system"}
    return {"object": "list", "data": [{"id": name, **fixed} for name in names]}


def _envelope(answer: Answer, kind: str, choices: list[Json]) -> Json:
    return {
        "id": answer.id("chatcmpl-"),
        "object": kind,
        "created": CREATED,
        "model": answer.model,
        "choices": choices,
    }


def _finish_reason(answer: Answer) -> str:
    return "stop" if answer.reply.tool is None else "tool_calls"


def _tool_call(answer: Answer) -> Json:
    function = {"name": answer.reply.tool, "arguments": answer.reply.arguments_text}
    return {"id": answer.id("call_"), "type": "function", "function": function}


def _usage(tokens: Tokens) -> Json:
    return {
        "prompt_tokens": tokens.all_input,
        "completion_tokens": tokens.output,
        "total_tokens": tokens.total,
        "prompt_tokens_details": {
            "cached_tokens": tokens.cache_read,
            "cache_write_tokens": tokens.cache_write,
        },
        "completion_tokens_details": {"reasoning_tokens": tokens.reasoning},
    }
