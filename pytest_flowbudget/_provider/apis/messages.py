"""Anthropic's Messages API, also as Vertex serves it."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from pytest_flowbudget._provider import prompt
from pytest_flowbudget._provider.apis.base import (
    Api,
    at,
    feature,
    lifetime,
    listed,
    model_in,
    read_options,
)
from pytest_flowbudget._provider.estimate import input_tokens
from pytest_flowbudget._provider.exchange import Answer, Event, Json, Tokens
from pytest_flowbudget._provider.incoming import Incoming
from pytest_flowbudget._provider.prompt import Block, Prompt

OPTIONS = {
    "max_tokens": "max_tokens",
    "thinking.type": "thinking",
    "thinking.budget_tokens": "thinking_budget",
    "output_config.effort": "effort",
    "output_config.task_budget.total": "task_budget",
    "service_tier": "service_tier",
    "speed": "speed",
    "inference_geo": "inference_geo",
    "mcp_servers": "mcp",
    "container.skills": "skills",
    "context_management": "context_management",
    "compaction": "compaction",
    "fallbacks": "fallbacks",
}
_ERROR_TYPES = {
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    529: "overloaded_error",
}
_STOPS = {"done": "end_turn", "tools": "tool_use", "length": "max_tokens", "refusal": "refusal"}
_MODEL, _CREATED = "claude-sonnet-4-6", "2026-01-01T00:00:00Z"


class Messages(Api):
    name = "messages"
    vendor = "anthropic"
    route = r"/messages"
    known_by: tuple[str, ...] = ("model", "messages")
    hosts = r"api\.anthropic\.com|claude\.googleapis\.com"
    user_agent = r"Anthropic\w*/(Python|JS)"
    sdk_header = "anthropic-version"
    addresses = {"ANTHROPIC_BASE_URL": "", "ANTHROPIC_API_BASE": ""}

    def read(self, incoming: Incoming, route: re.Match[str]) -> Prompt:
        body = incoming.body
        read = read_prompt(body, model_in(body), bool(body.get("stream")))
        return replace(read, cache_key=incoming.headers.get("anthropic-workspace-id", ""))

    def body(self, answer: Answer) -> Json:
        reply = answer.reply
        content: list[Json] = [{"type": "text", "text": reply.text}] if reply.text else []
        for index, call in enumerate(reply.tools):
            called = {"id": answer.id("toolu_", index), "name": call.name, "input": call.parsed}
            content.append({"type": "tool_use", **called})
        return {
            "id": answer.id("msg_"),
            "type": "message",
            "role": "assistant",
            "model": answer.model,
            "content": content,
            "stop_reason": "pause_turn" if answer.reply.pauses_turn else _STOPS[answer.ending],
            "stop_sequence": None,
            **answer.usage_member(_usage),
        }

    def events(self, answer: Answer) -> Iterator[Event]:
        whole, reply, calls = self.body(answer), answer.reply, iter(answer.reply.tools)
        opening: Json = {"content": [], "stop_reason": None} | answer.usage_member(_opening_usage)
        yield _event("message_start", message=whole | opening)
        for index, block in enumerate(whole["content"]):
            if block["type"] == "text":
                empty: Json = {"text": ""}
                deltas = [{"type": "text_delta", "text": piece} for piece in reply.pieces]
            else:
                empty = {"input": {}}
                deltas = [{"type": "input_json_delta", "partial_json": next(calls).text}]
            yield _event("content_block_start", index=index, content_block=block | empty)
            for delta in deltas:
                yield _event("content_block_delta", index=index, delta=delta)
            yield _event("content_block_stop", index=index)
        for to_come in reversed(range(reply.running_totals)):
            stop = {"stop_reason": None if to_come else whole["stop_reason"], "stop_sequence": None}
            write = partial(_running_usage, to_come=to_come, with_input=reply.repeats_input)
            yield _event("message_delta", delta=stop, **answer.usage_member(write))
        yield _event("message_stop")

    def error(self, status: int, message: str) -> Json:
        kind = _ERROR_TYPES.get(status, "api_error" if status >= 500 else "invalid_request_error")
        return {"type": "error", "error": {"type": kind, "message": message}, "request_id": "req_0"}

    def too_long_error(self) -> Json:
        return self.error(400, "prompt is too long: 2000001 tokens > 1000000 maximum")

    def error_event(self, message: str) -> Event:
        return Event("error", self.error(529, message))

    def free_reply(self, incoming: Incoming) -> Json | None:
        route = f"{incoming.method} {incoming.path}"
        if route.endswith(("/messages/count_tokens", "/count-tokens:rawPredict")):
            body = incoming.body
            return {"input_tokens": input_tokens(read_prompt(body, model_in(body)))}
        if not self.is_from_its_sdk(incoming):
            return None
        if re.fullmatch(r"GET .*/models", route):
            page = {"has_more": False, "first_id": _MODEL, "last_id": _MODEL}
            return {"data": [_model(_MODEL)], **page}
        if one := re.fullmatch(r"GET .*/models/(.+)", route):
            return _model(one[1])
        if re.fullmatch(r"POST .*/v1/files", route):
            described = {"filename": "file", "mime_type": "", "size_bytes": len(incoming.content)}
            return {"id": "file_0", "type": "file", "created_at": _CREATED, **described}
        return None


class MessagesOnVertex(Messages):
    name = "vertex-messages"
    route = r"/publishers/anthropic/models/(?!count-tokens)([^/]+):(rawPredict|streamRawPredict)"
    known_by = ()
    addresses = {"ANTHROPIC_VERTEX_BASE_URL": "/@aiplatform.googleapis.com/v1"}

    def read(self, incoming: Incoming, route: re.Match[str]) -> Prompt:
        read = read_prompt(incoming.body, route[1], bool(incoming.body.get("stream")))
        if "/locations/global/" not in incoming.path:
            read.options["inference_geo"] = "regional"
        return read


def read_prompt(body: Json, model: str, stream: bool = False) -> Prompt:
    options = read_options(body, OPTIONS)
    blocks: list[Block] = []
    deferred: dict[str, Block] = {}
    for tool in listed(body.get("tools")):
        block = prompt.tool(tool.get("name"), tool.get("description"), tool.get("input_schema"))
        if examples := tool.get("input_examples"):
            block = Block("tool", block.text + prompt.as_json(examples))
        if tool.get("type") not in (None, "custom"):
            options |= feature(tool["type"], tool)
        if tool.get("defer_loading"):
            deferred[tool.get("name")] = block
        else:
            blocks += prompt.marked([block], lifetime(tool.get("cache_control")))
    if schema := at(body, "output_config.format.schema") or at(body, "output_format.schema"):
        blocks.append(Block("schema", prompt.as_json(schema)))
    blocks += prompt.system(_read_content(body.get("system"), deferred))
    for message in listed(body.get("messages")):
        blocks += prompt.message(str(message["role"]), _read_content(message["content"], deferred))
    choice = at(body, "tool_choice.name") or at(body, "tool_choice.type") or "auto"
    cache_all = lifetime(body.get("cache_control"))
    return Prompt(model, tuple(blocks), stream, options, str(choice), cache_all)


def _read_content(content: Any, deferred: dict[str, Block]) -> Iterator[Block]:
    for part in listed(content):
        blocks = prompt.cited(_read_part(part, deferred), at(part, "citations.enabled"))
        yield from prompt.marked(blocks, lifetime(at(part, "cache_control")))


def _read_part(part: Any, deferred: dict[str, Block]) -> list[Block]:
    if isinstance(part, str):
        return [Block("text", part)]
    kind, source = part.get("type"), part.get("source")
    if kind == "text":
        return [Block("text", part["text"])]
    if kind in ("tool_use", "server_tool_use"):
        return [prompt.tool_call(part["name"], part.get("input"))]
    if kind == "tool_result":
        return prompt.tool_result(_read_content(part.get("content"), deferred))
    if kind == "tool_reference" and part.get("tool_name") in deferred:
        return [deferred[part["tool_name"]]]
    if kind not in ("image", "document"):
        return [prompt.other({key: part[key] for key in part if key != "cache_control"})]
    if source["type"] in ("text", "content"):
        return list(_read_content(source.get("data") or source.get("content"), deferred))
    data = str(source.get("data") or source.get("url") or source.get("file_id"))
    return [Block("image" if kind == "image" else "file", data)]


def _model(name: str) -> Json:
    fixed = {"type": "model", "created_at": _CREATED, "lifecycle": "active"}
    return {"id": name, "display_name": name, **fixed}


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
    lifetimes = {
        "ephemeral_5m_input_tokens": tokens.cache_write - tokens.cache_write_1h,
        "ephemeral_1h_input_tokens": tokens.cache_write_1h,
    }
    return _counts(tokens) | {"cache_creation": lifetimes, "service_tier": "standard"}


def _opening_usage(tokens: Tokens) -> Json:
    return _usage(tokens._replace(output=min(tokens.output, 1), reasoning=0))


def _running_usage(tokens: Tokens, to_come: int, with_input: bool) -> Json:
    if to_come:
        tokens = tokens._replace(output=max(tokens.output - to_come, 0), reasoning=0)
    return _counts(tokens) if with_input else _output(tokens)
