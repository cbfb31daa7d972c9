"""OpenAI's Responses API."""

import itertools
import re
from collections.abc import Iterable, Iterator
from typing import Any

from pytest_flowbudget._provider import prompt
from pytest_flowbudget._provider.apis import openai
from pytest_flowbudget._provider.apis.base import at, listed, read_options
from pytest_flowbudget._provider.estimate import input_tokens
from pytest_flowbudget._provider.exchange import Answer, Event, Json, Tokens
from pytest_flowbudget._provider.incoming import Incoming
from pytest_flowbudget._provider.prompt import Block, Prompt

_OPTIONS = openai.SHARED_OPTIONS | {
    "max_output_tokens": "max_tokens",
    "max_tool_calls": "max_tool_calls",
    "background_options.completion_window": "completion_window",
    "text.verbosity": "verbosity",
    "context_management": "context_management",
    # The vendor keeps its text, so only a change of name or version can be seen.
    "prompt.id": "stored_prompt",
    "prompt.version": "stored_prompt.version",
}
_Unnumbered = Iterator[tuple[str, Json]]
_conversations = itertools.count()


class Responses(openai.OpenAi):
    name = "responses"
    route = r"/responses"
    known_by = ("model", "input")

    def read(self, incoming: Incoming, route: re.Match[str] | None) -> Prompt:
        body = incoming.body
        model, options = openai.model_and_deployment(incoming)
        options |= read_options(body, _OPTIONS)
        openai.read_plugins(body, options)
        blocks = list(openai.read_tools(body.get("tools"), options))
        blocks += openai.read_schema(at(body, "text.format"))
        blocks += prompt.system(openai.read_content(body.get("instructions") or None))
        for item in listed(body.get("input")) + listed(at(body, "prompt.variables")):
            blocks += _read_item(item, options)
        previous = re.fullmatch(r"resp_(\d{24})", str(body.get("previous_response_id")))
        conversation = at(body, "conversation.id") or body.get("conversation")
        return Prompt(
            model,
            tuple(blocks),
            bool(body.get("stream")),
            options,
            continues=int(previous[1]) if previous else conversation and str(conversation),
            **openai.cache_settings(body),
        )

    def body(self, answer: Answer) -> Json:
        is_cut = answer.ending == "length"
        return {
            "id": answer.id("resp_"),
            "object": "response",
            "created_at": openai.CREATED,
            "status": "incomplete" if is_cut else "completed",
            "error": None,
            "incomplete_details": {"reason": "max_output_tokens"} if is_cut else None,
            "model": answer.model,
            "output": list(_output(answer, "incomplete" if is_cut else "completed")),
            "parallel_tool_calls": True,
            "tool_choice": "auto",
            "tools": [],
            **answer.usage_member(_usage),
        }

    def events(self, answer: Answer) -> Iterator[Event]:
        unnumbered = _unnumbered_events(self.body(answer), answer.reply.pieces)
        for number, (name, members) in enumerate(unnumbered):
            data = {"type": f"response.{name}", "sequence_number": number, **members}
            yield Event(f"response.{name}", data, is_content=name.endswith(".delta"))

    def error_event(self, message: str) -> Event:
        members = {"code": "server_error", "message": message, "param": None, "sequence_number": 5}
        return Event("error", {"type": "error", **members})

    def free_reply(self, incoming: Incoming) -> Json | None:
        if incoming.path.endswith("/responses/input_tokens"):
            tokens = input_tokens(self.read(incoming, None))
            return {"object": "response.input_tokens", "input_tokens": tokens}
        # Items that it began with would be billed with every turn, and we would not know of them.
        if incoming.path.endswith("/v1/conversations") and not incoming.body.get("items"):
            fixed = {"object": "conversation", "created_at": openai.CREATED, "metadata": {}}
            return {"id": f"conv_{next(_conversations):024}", **fixed}
        return super().free_reply(incoming)


def _read_item(item: Any, options: Json) -> Iterable[Block]:
    if isinstance(item, str):
        return prompt.message("user", [Block("text", item)])
    kind = str(item.get("type", ""))
    if "tools" in item and kind in ("tool_search_output", "additional_tools"):
        loaded = [tool | {"defer_loading": False} for tool in item["tools"]]
        return list(openai.read_tools(loaded, options))
    if "role" in item:
        role = "system" if item["role"] == "developer" else str(item["role"])
        return prompt.message(role, openai.read_content(item.get("content")))
    if kind == "function_call":
        return prompt.message("assistant", [prompt.tool_call(item["name"], item["arguments"])])
    if kind.endswith("_call_output"):
        return prompt.message("tool", prompt.tool_result(openai.read_content(item.get("output"))))
    return prompt.message("assistant", [prompt.other(item)])


def _output(answer: Answer, status: str) -> Iterator[Json]:
    reply = answer.reply
    if reply.text or not reply.tools:
        part: Json = {"type": "output_text", "text": reply.text, "annotations": []}
        if reply.ending == "refusal":
            part = {"type": "refusal", "refusal": reply.text}
        message = {"id": answer.id("msg_"), "role": "assistant", "content": [part]}
        yield {"type": "message", "status": status, **message}
    for index, call in enumerate(reply.tools):
        ids = {"id": answer.id("fc_", index), "call_id": answer.id("call_", index)}
        called = {"name": call.name, "arguments": call.text}
        yield {"type": "function_call", "status": status, **ids, **called}


def _unnumbered_events(whole: Json, pieces: list[str]) -> _Unnumbered:
    opening: Json = whole | {"status": "in_progress", "output": [], "incomplete_details": None}
    yield "created", {"response": opening | {"usage": None}}
    yield "in_progress", {"response": opening | {"usage": None}}
    for index, item in enumerate(whole["output"]):
        place = {"output_index": index, "item_id": item["id"]}
        is_text = item["type"] == "message"
        empty: Json = {"content": []} if is_text else {"arguments": ""}
        empty["status"] = "in_progress"
        yield "output_item.added", {"output_index": index, "item": item | empty}
        if is_text:
            yield from _text_events(item["content"][0], pieces, place)
        else:
            called = {"name": item["name"], "arguments": item["arguments"]}
            yield "function_call_arguments.delta", place | {"delta": item["arguments"]}
            yield "function_call_arguments.done", place | called
        yield "output_item.done", {"output_index": index, "item": item}
    yield whole["status"], {"response": whole}


def _text_events(part: Json, pieces: list[str], place: Json) -> _Unnumbered:
    place = place | {"content_index": 0}
    kind = part["type"]
    member = "refusal" if kind == "refusal" else "text"
    yield "content_part.added", place | {"part": part | {member: ""}}
    for piece in pieces:
        yield f"{kind}.delta", place | {"delta": piece, "logprobs": []}
    yield f"{kind}.done", place | {member: part[member], "logprobs": []}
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
