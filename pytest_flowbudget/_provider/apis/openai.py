"""What OpenAI's APIs share, also under Azure's, OpenRouter's and other prefixes; and embeddings."""

import base64
import re
import struct
from collections.abc import Iterator
from typing import Any

from pytest_flowbudget._provider import prompt
from pytest_flowbudget._provider.apis.base import (
    Api,
    at,
    feature,
    lifetime,
    listed,
    model_in,
    vector_size,
    vectors,
)
from pytest_flowbudget._provider.exchange import Answer, Json, Tokens
from pytest_flowbudget._provider.incoming import Incoming
from pytest_flowbudget._provider.prompt import Block, Prompt

CREATED = 1_767_225_600
SHARED_OPTIONS = {
    "reasoning.effort": "effort",
    "reasoning.mode": "reasoning_mode",
    "service_tier": "service_tier",
    "prompt_cache_options.ttl": "cache_ttl",
    # OpenRouter's own.
    "reasoning.enabled": "thinking",
    "reasoning.max_tokens": "thinking_budget",
    "models": "fallbacks",
    "provider.sort": "routing.sort",
    "provider.order": "routing.order",
    "provider.only": "routing.only",
}
_MODELS = ("gpt-4o", "gpt-4o-mini")


class OpenAi(Api):
    vendor = "openai"
    hosts = (
        r"(.*\.)?api\.openai\.com|.*\.(openai|services\.ai|models\.ai|inference\.ai)\.azure\.com"
    )
    user_agent = r"(OpenAI|Groq|Cerebras|Together)/(Python|JS)"
    sdk_header = "openai-beta"
    addresses = {
        "OPENAI_BASE_URL": "/v1",
        "OPENAI_API_BASE": "/v1",  # The older name, which LiteLLM and LangChain read.
        "OPENROUTER_API_BASE": "/@openrouter.ai/api/v1",
        "GROQ_BASE_URL": "/@api.groq.com",
    }

    def error(self, status: int, message: str) -> Json:
        kind = "server_error" if status >= 500 else "invalid_request_error"
        kind, code = ("requests", "rate_limit_exceeded") if status == 429 else (kind, None)
        return {"error": {"message": message, "type": kind, "param": None, "code": code}}

    def too_long_error(self) -> Json:
        message = "This model's maximum context length was exceeded. Please reduce the length."
        return {"error": self.error(400, message)["error"] | {"code": "context_length_exceeded"}}

    def free_reply(self, incoming: Incoming) -> Json | None:
        route = f"{incoming.method} {incoming.path}"
        if re.fullmatch(r"GET .*/models", route):
            return {"object": "list", "data": [_model(name) for name in _MODELS]}
        if one := re.fullmatch(r"GET .*/models/(.+)", route):
            return _model(one[1])
        if re.fullmatch(r"POST .*/moderations", route):
            inputs = listed(incoming.body.get("input"))
            count = len(inputs) if all(isinstance(each, str) for each in inputs) else 1
            empty = ("categories", "category_scores", "category_applied_input_types")
            result = {"flagged": False} | dict.fromkeys(empty, dict[str, Any]())
            return {"id": "modr-0", "model": "omni-moderation-latest", "results": [result] * count}
        if re.fullmatch(r"POST .*/traces/ingest", route):
            return {}
        if re.fullmatch(r"POST .*/v1/files", route):
            described = {"bytes": len(incoming.content), "filename": "file", "purpose": "user_data"}
            fixed = {"object": "file", "created_at": CREATED, "status": "processed"}
            return {"id": "file-0", **described, **fixed}
        if removed := re.fullmatch(r"DELETE .*/v1/files/(.+)", route):
            return {"id": removed[1], "object": "file", "deleted": True}
        return None


class OpenAiEmbeddings(OpenAi):
    name = "embeddings"
    route = r"/embeddings"
    known_by = ("model", "input")

    def read(self, incoming: Incoming, route: re.Match[str]) -> Prompt:
        model, options = model_and_deployment(incoming)
        inputs = listed(incoming.body.get("input"))
        if inputs and isinstance(inputs[0], int):
            inputs = [inputs]
        # LangChain sends the numbers of tokens in place of a text.
        blocks = (
            Block("text", str(each), tokens=len(each) if isinstance(each, list) else None)
            for each in inputs
        )
        size = vector_size(incoming.body.get("dimensions"), 3072 if "3-large" in model else 1536)
        return Prompt(model, tuple(blocks), options=options, dimensions=size)

    def body(self, answer: Answer) -> Json:
        def encoded(vector: list[float]) -> list[float] | str:
            if answer.request.body.get("encoding_format") != "base64":
                return vector
            return base64.b64encode(struct.pack(f"<{len(vector)}f", *vector)).decode()

        def usage(tokens: Tokens) -> Json:
            return {"prompt_tokens": tokens.all_input, "total_tokens": tokens.all_input}

        data = [
            {"object": "embedding", "index": index, "embedding": encoded(vector)}
            for index, vector in enumerate(vectors(answer.request.prompt))
        ]
        return {"object": "list", "model": answer.model, "data": data} | answer.usage_member(usage)


def model_and_deployment(incoming: Incoming) -> tuple[str, Json]:
    """At Azure the deployment decides the model, whatever the body says. So it is compared too."""
    found = re.search(r"/openai/deployments/([^/]+)/", incoming.path)
    if not found:
        return model_in(incoming.body), {}
    model = str(incoming.body.get("model") or found[1])
    return model, {} if model == found[1] else {"deployment": found[1]}


def read_content(content: Any) -> Iterator[Block]:
    for part in listed(content):
        yield from prompt.marked([_read_part(part)], breakpoint_of(part))


def _read_part(part: Any) -> Block:
    if isinstance(part, str):
        return Block("text", part)
    kind = part.get("type")
    if kind in ("text", "input_text", "output_text"):
        return Block("text", part["text"])
    detail = at(part, "image_url.detail") or part.get("detail") or ""
    if kind in ("image_url", "input_image", "computer_screenshot"):
        source = at(part, "image_url.url") or part.get("image_url") or part.get("file_id")
        return Block("image", str(source), detail=detail)
    if kind in ("file", "input_file", "input_audio", "video_url"):
        places = ("file_data", "file.file_data", "input_audio.data", "file_url", "file.file_id")
        return Block("file", str(next(filter(None, (at(part, p) for p in places)), "")))
    return prompt.other(part)


def breakpoint_of(member: Any) -> str | None:
    """OpenAI's own mark, or Anthropic's, which gateways pass on."""
    return lifetime(at(member, "prompt_cache_breakpoint") or at(member, "cache_control"))


def read_tools(tools: Any, options: Json) -> Iterator[Block]:
    """The vendor's own go into `options`."""
    for tool in listed(tools):
        kind = tool.get("type", "function")
        own = tool.get(kind) if isinstance(tool.get(kind), dict) else tool
        if kind == "namespace":
            yield from read_tools(tool.get("tools"), options)
        elif kind not in ("function", "custom"):
            options |= feature(kind, tool)
        elif not tool.get("defer_loading"):
            shape = own.get("parameters") or own.get("format")
            block = prompt.tool(own.get("name"), own.get("description"), shape)
            yield from prompt.marked([block], breakpoint_of(tool))


def read_schema(output_format: Any) -> Iterator[Block]:
    if schema := at(output_format, "schema"):
        yield Block("schema", f"{output_format.get('name')}{prompt.as_json(schema)}")


def read_plugins(body: Json, options: Json) -> None:
    for plugin in listed(body.get("plugins")):
        options |= feature(f"plugin {plugin.get('id')}", plugin)


def cache_settings(body: Json) -> Json:
    """As arguments for `Prompt`."""
    choice = body.get("tool_choice") or "auto"
    return {
        "tool_choice": choice if isinstance(choice, str) else prompt.as_json(choice),
        "cache_all": lifetime(body.get("cache_control")),
        "cache_marked_only": at(body, "prompt_cache_options.mode") == "explicit",
        "cache_key": str(body.get("prompt_cache_key") or ""),
    }


def _model(name: str) -> Json:
    return {"id": name, "object": "model", "created": CREATED, "owned_by": "system"}
