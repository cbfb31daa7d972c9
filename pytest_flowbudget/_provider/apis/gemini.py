"""Google's generateContent and embeddings, at Gemini's and Vertex's addresses."""

import re
from collections.abc import Iterator
from typing import Any

from pytest_flowbudget._provider import prompt
from pytest_flowbudget._provider.apis.base import (
    Api,
    at,
    listed,
    read_options,
    vector_size,
    vectors,
)
from pytest_flowbudget._provider.estimate import input_tokens, tokens_in_text
from pytest_flowbudget._provider.exchange import Answer, Event, Json, Tokens
from pytest_flowbudget._provider.incoming import Incoming
from pytest_flowbudget._provider.prompt import Block, Prompt

_OPTIONS = {
    "generationConfig.maxOutputTokens": "max_tokens",
    "generationConfig.candidateCount": "n",
    "generationConfig.thinkingConfig.thinkingLevel": "effort",
    "generationConfig.thinkingConfig.thinkingBudget": "thinking_budget",
    "generationConfig.mediaResolution": "media_resolution",
    "generationConfig.responseModalities": "modalities",
    "generationConfig.imageConfig.imageSize": "image_size",
    "serviceTier": "service_tier",
}
# These hold the user's own names, whose spelling must stay.
_USERS_OWN = re.compile(r"args|response|parameters|.*Schema")
_STATUSES = {
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    429: "RESOURCE_EXHAUSTED",
    500: "INTERNAL",
}
_FINISH_REASONS = {"done": "STOP", "tools": "STOP", "length": "MAX_TOKENS", "refusal": "SAFETY"}


class _Google(Api):
    vendor = "google"
    hosts = r"(generativelanguage|(.*-)?aiplatform(\..*\.rep)?)\.googleapis\.com"
    user_agent = r"google-genai-sdk"
    addresses = {
        "GOOGLE_GEMINI_BASE_URL": "",
        "GOOGLE_VERTEX_BASE_URL": "",
        "GEMINI_API_BASE": "/v1beta",
    }

    def error(self, status: int, message: str) -> Json:
        name = _STATUSES.get(status, "UNAVAILABLE" if status > 500 else "INVALID_ARGUMENT")
        return {"error": {"code": status, "message": message, "status": name}}

    def too_long_error(self) -> Json:
        return self.error(400, "The input token count exceeds the maximum number of tokens allowed")


class Gemini(_Google):
    name = "gemini"
    route = r"/(?:models|tunedModels|endpoints)/([^/]+):(generateContent|streamGenerateContent)"

    def read(self, incoming: Incoming, route: re.Match[str]) -> Prompt:
        stream = route[2].startswith("stream") and "alt=sse" in incoming.target
        return _read_prompt(incoming, route[1], stream)

    def body(self, answer: Answer) -> Json | list[Json]:
        text = [{"text": answer.reply.text}] if answer.reply.text else []
        whole = _chunk(answer, text + _calls(answer), is_last=True)
        # A stream without `alt=sse` is one array.
        return [whole] if answer.request.path.endswith(":streamGenerateContent") else whole

    def events(self, answer: Answer) -> Iterator[Event]:
        texts = [{"text": piece} for piece in answer.reply.pieces]
        for part in texts[:1]:
            yield Event(None, _chunk(answer, [part], is_last=False), is_content=True)
        yield Event(None, _chunk(answer, texts[1:] + _calls(answer), is_last=True), is_content=True)

    def free_reply(self, incoming: Incoming) -> Json | None:
        if counted := re.search(r"/models/([^/]+):countTokens$", incoming.path):
            return {"totalTokens": input_tokens(_read_prompt(incoming, counted[1], False))}
        listing = re.search(r"/models(?:/([^/]+))?$", incoming.path)
        if listing and incoming.method == "GET" and self.is_from_its_sdk(incoming):
            model = {"name": f"models/{listing[1] or 'gemini-2.5-flash'}"}
            return model if listing[1] else {"models": [model]}
        return None


class GeminiEmbeddings(_Google):
    name = "gemini-embeddings"
    route = r"/models/([^/]*embed[^/]*):(embedContent|batchEmbedContents|predict)"

    def read(self, incoming: Incoming, route: re.Match[str]) -> Prompt:
        body = _camel_case(incoming.body)
        inputs = listed(body.get("requests") or body.get("instances") or body)
        texts = (prompt.other(each.get("content")).text for each in inputs)
        settings = (inputs[0], inputs[0].get("embedContentConfig"), body.get("parameters"))
        asked = next(filter(None, (at(each, "outputDimensionality") for each in settings)), None)
        size = vector_size(asked, 3072 if "gemini" in route[1] else 768)
        return Prompt(route[1], tuple(Block("text", text) for text in texts), dimensions=size)

    def body(self, answer: Answer) -> Json:
        request = answer.request
        embeddings: list[Json] = [{"values": vector} for vector in vectors(request.prompt)]
        usage = answer.usage_member(lambda t: {"promptTokenCount": t.all_input}, "usageMetadata")
        if request.path.endswith(":embedContent"):
            return {"embedding": embeddings[0]} | usage
        if request.path.endswith(":batchEmbedContents"):
            return {"embeddings": embeddings} | usage
        for embedding, block in zip(embeddings, request.prompt.blocks, strict=True):
            count = tokens_in_text(block.text)
            embedding["statistics"] = {"token_count": count, "truncated": False}
        return {"predictions": [{"embeddings": embedding} for embedding in embeddings]}


def _read_prompt(incoming: Incoming, model: str, stream: bool) -> Prompt:
    body = _camel_case(incoming.body)
    options = read_options(body, _OPTIONS)
    if body.get("cachedContent"):
        options["stored_prompt"] = True
    if tier := incoming.headers.get("x-vertex-ai-llm-shared-request-type"):
        options["service_tier"] = tier
    blocks: list[Block] = []
    for tool in listed(body.get("tools")):
        options |= {name: True for name in tool if name != "functionDeclarations"}
        for each in listed(tool.get("functionDeclarations")):
            shape = each.get("parameters") or each.get("parametersJsonSchema")
            blocks.append(prompt.tool(each.get("name"), each.get("description"), shape))
    settings = body.get("generationConfig") or {}
    if schema := settings.get("responseSchema") or settings.get("responseJsonSchema"):
        blocks.append(Block("schema", prompt.as_json(schema)))
    detail = str(options.pop("media_resolution", ""))
    blocks += prompt.system(_read_parts(body.get("systemInstruction"), detail))
    for content in listed(body.get("contents")):
        role = "assistant" if content.get("role") == "model" else "user"
        blocks += prompt.message(role, _read_parts(content, detail))
    choice = str(at(body, "toolConfig.functionCallingConfig.mode") or "auto").lower()
    return Prompt(model, tuple(blocks), stream, options, choice)


def _read_parts(content: Any, detail: str) -> Iterator[Block]:
    for part in listed(at(content, "parts")):
        if media := part.get("inlineData") or part.get("fileData"):
            data, is_image = media.get("data"), str(media.get("mimeType")).startswith("image")
            source = f"data:{media.get('mimeType')};base64,{data}" if data else media["fileUri"]
            level = str(at(part, "mediaResolution.level") or detail).lower()
            level = level.removeprefix("media_resolution_")
            sampling = tuple(read_options(part, {"videoMetadata": "video"}).items())
            yield Block("image" if is_image else "file", source, detail=level, options=sampling)
        elif call := part.get("functionCall"):
            yield prompt.tool_call(call["name"], call.get("args"))
        elif result := part.get("functionResponse"):
            yield Block("result", f"{result.get('name')}{prompt.as_json(result.get('response'))}")
            yield from _read_parts(result, detail)
        else:
            yield Block("text", part["text"]) if "text" in part else prompt.other(part)


def _camel_case(value: Any) -> Any:
    """The API takes either spelling of its names."""
    if isinstance(value, list):
        return [_camel_case(each) for each in value]
    if not isinstance(value, dict):
        return value
    renamed = {re.sub(r"_(.)", lambda m: m[1].upper(), key): each for key, each in value.items()}
    return {
        k: each if _USERS_OWN.fullmatch(k) else _camel_case(each) for k, each in renamed.items()
    }


def _calls(answer: Answer) -> list[Json]:
    return [{"functionCall": {"name": c.name, "args": c.parsed}} for c in answer.reply.tools]


def _chunk(answer: Answer, parts: list[Json], is_last: bool) -> Json:
    candidate: Json = {"content": {"role": "model", "parts": parts or [{"text": ""}]}}
    if is_last:
        candidate["finishReason"] = _FINISH_REASONS[answer.ending]

    def usage(tokens: Tokens) -> Json:
        return _usage(tokens if is_last else tokens._replace(output=0, reasoning=0))

    return {
        "candidates": [candidate | {"index": n} for n in range(answer.request.prompt.choices)],
        "modelVersion": answer.model,
        "responseId": answer.id("gen-"),
    } | answer.usage_member(usage, "usageMetadata")


def _usage(tokens: Tokens) -> Json:
    counts = {
        "promptTokenCount": tokens.all_input,
        "cachedContentTokenCount": tokens.cache_read,
        "candidatesTokenCount": tokens.output - tokens.reasoning,
        "thoughtsTokenCount": tokens.reasoning,
        "totalTokenCount": tokens.total,
    }
    return {name: count for name, count in counts.items() if count}
