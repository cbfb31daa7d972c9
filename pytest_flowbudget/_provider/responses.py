"""OpenAI's Responses API."""

from collections.abc import Iterator

from pytest_flowbudget._provider.chat import CREATED, error
from pytest_flowbudget._provider.exchange import Answer, Event, Json, Tokens

__all__ = ["body", "error", "error_event", "events", "token_count"]

ID_PREFIX = "resp_"
_Unnumbered = Iterator[tuple[str, Json]]


def body(answer: Answer) -> Json:
    reply = answer.reply
    output: list[Json] = []
    if reply.text:
        part = {"type": "output_text", "text": reply.text, "annotations": []}
        message = {"id": answer.id("msg_"), "role": "assistant", "content": [part]}
        output.append({"type": "message", "status": "completed", **message})
    if reply.tool is not None:
        ids = {"id": answer.id("fc_"), "call_id": answer.id("call_")}
        called = {"name": reply.tool, "arguments": reply.arguments_text}
        output.append({"type": "function_call", "status": "completed", **ids, **called})
    return {
        "id": answer.id(ID_PREFIX),
        "object": "response",
        "created_at": CREATED,
        "status": "completed",
        "error": None,
        "incomplete_details": None,
        "model": answer.model,
        "output": output,
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        **answer.usage_member(_usage),
    }


def events(answer: Answer) -> Iterator[Event]:
    for number, (name, members) in enumerate(_unnumbered_events(answer)):
        data = {"type": f"response.{name}", "sequence_number": number, **members}
        yield Event(f"response.{name}", data, is_content=name.endswith(".delta"))


def error_event(message: str) -> Event:
    members = {"code": "server_error", "message": message, "param": None, "sequence_number": 5}
    return Event("error", {"type": "error", **members})


def token_count(tokens: int) -> Json:
    return {"object": "response.input_tokens", "input_tokens": tokens}


def _unnumbered_events(answer: Answer) -> _Unnumbered:
    whole = body(answer)
    opening: Json = whole | {"status": "in_progress", "output": [], "usage": None}
    yield "created", {"response": opening}
    yield "in_progress", {"response": opening}
    for index, item in enumerate(whole["output"]):
        place = {"output_index": index, "item_id": item["id"]}
        is_text = item["type"] == "message"
        empty: Json = {"content": []} if is_text else {"arguments": ""}
        empty["status"] = "in_progress"
        yield "output_item.added", {"output_index": index, "item": item | empty}
        if is_text:
            yield from _text_events(item["content"][0], answer.reply.pieces, place)
        else:
            called = {"name": item["name"], "arguments": item["arguments"]}
            yield "function_call_arguments.delta", place | {"delta": item["arguments"]}
            yield "function_call_arguments.done", place | called
        yield "output_item.done", {"output_index": index, "item": item}
    yield "completed", {"response": whole}


def _text_events(part: Json, pieces: list[str], place: Json) -> _Unnumbered:
    place = place | {"content_index": 0}
    yield "content_part.added", place | {"part": part | {"text": ""}}
    for piece in pieces:
        yield "output_text.delta", place | {"delta": piece, "logprobs": []}
    yield "output_text.done", place | {"text": part["text"], "logprobs": []}
    yield "content_part.done", place | {"part": part}


def _usage(tokens: Tokens) -> Json:
    return {
        "input_tokens": tokens.all_input,
        "input_tokens_details": {
            "cached_tokens": tokens.cache_read,
            "cache_write_tokens": tokens.cache_write,
        },
        "output_tokens": tokens.output,
        "output_tokens_details": {"reasoning_tokens": tokens.reasoning},
        "total_tokens": tokens.total,
    }
