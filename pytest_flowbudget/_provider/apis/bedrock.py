"""Amazon Bedrock: Converse, and InvokeModel for Claude and for Titan's embeddings."""

import base64
import json
import re
import struct
import zlib
from collections.abc import Iterator
from typing import Any

from pytest_flowbudget._provider import prompt
from pytest_flowbudget._provider.apis import messages
from pytest_flowbudget._provider.apis.base import (
    Api,
    at,
    lifetime,
    listed,
    read_options,
    vector_size,
    vectors,
)
from pytest_flowbudget._provider.estimate import input_tokens
from pytest_flowbudget._provider.exchange import Answer, Event, Json, Tokens
from pytest_flowbudget._provider.incoming import Incoming
from pytest_flowbudget._provider.prompt import Block, Prompt

_OPTIONS = {
    **{f"additionalModelRequestFields.{path}": name for path, name in messages.OPTIONS.items()},
    "additionalModelRequestFields.reasoning_config": "thinking",
    "additionalModelRequestFields.reasoning_effort": "effort",
    "additionalModelRequestFields.reasoningConfig.type": "thinking",
    "additionalModelRequestFields.reasoningConfig.maxReasoningEffort": "effort",
    "inferenceConfig.maxTokens": "max_tokens",
    "serviceTier.type": "service_tier",
    "performanceConfig.latency": "speed",
    "guardrailConfig": "guardrail",
}
# InvokeModel has these in its headers.
_HEADER_OPTIONS = {
    "x-amzn-bedrock-service-tier": "service_tier",
    "x-amzn-bedrock-performanceconfig-latency": "speed",
    "x-amzn-bedrock-guardrailidentifier": "guardrail",
}
_ERRORS = {
    401: "UnrecognizedClientException",
    403: "AccessDeniedException",
    404: "ResourceNotFoundException",
    408: "ModelTimeoutException",
    429: "ThrottlingException",
    500: "InternalServerException",
}
_STOPS = {
    "done": "end_turn",
    "tools": "tool_use",
    "length": "max_tokens",
    "refusal": "content_filtered",
}
_TEXT_FORMATS = ("txt", "md", "csv", "html")
_STRING_HEADER = b"\x07"


class _Bedrock(Api):
    vendor = "aws"
    hosts = r"(.*\.)?bedrock-(agent-)?runtime(-fips)?\..*|bedrock-mantle\..*\.api\.aws"
    user_agent = r"api/bedrock-runtime"
    addresses = dict.fromkeys(
        (
            "AWS_ENDPOINT_URL_BEDROCK_RUNTIME",
            "AWS_BEDROCK_RUNTIME_ENDPOINT",  # LiteLLM's name.
            "ANTHROPIC_BEDROCK_BASE_URL",
        ),
        "/@bedrock-runtime.us-east-1.amazonaws.com",
    )
    stream_type = "application/vnd.amazon.eventstream"

    def error(self, status: int, message: str) -> Json:
        return {"message": message}

    def too_long_error(self) -> Json:
        return self.error(400, "Input is too long for requested model.")

    def error_event(self, message: str) -> Event:
        return Event("serviceUnavailableException", {"message": message})

    def headers(self, status: int, answer: Answer | None) -> dict[str, str]:
        if status != 200:
            usual = "ServiceUnavailableException" if status > 500 else "ValidationException"
            return {"x-amzn-errortype": _ERRORS.get(status, usual)}
        if not answer or answer.request.stream or answer.reply.usage != "shown":
            return {}
        return {
            "x-amzn-bedrock-input-token-count": str(answer.billed.input),
            "x-amzn-bedrock-output-token-count": str(answer.billed.output),
        }

    def frame(self, event: Event) -> bytes:
        """AWS's event stream: two lengths and their CRC, the headers, the JSON, and a last CRC."""
        kind = "exception" if str(event.name).endswith("Exception") else "event"
        named = {
            f":{kind}-type": str(event.name),
            ":content-type": "application/json",
            ":message-type": kind,
        }
        headers = b"".join(
            struct.pack("B", len(name)) + name.encode()
            + _STRING_HEADER + struct.pack(">H", len(value)) + value.encode()
            for name, value in named.items()
        )  # fmt: skip
        payload = json.dumps(event.data).encode()
        lengths = struct.pack(">II", 16 + len(headers) + len(payload), len(headers))
        framed = lengths + struct.pack(">I", zlib.crc32(lengths)) + headers + payload
        return framed + struct.pack(">I", zlib.crc32(framed))


class Converse(_Bedrock):
    name = "converse"
    route = r"/model/(.+)/(converse|converse-stream)"

    def read(self, incoming: Incoming, route: re.Match[str]) -> Prompt:
        return _read_prompt(incoming.body, _model(route[1]), route[2].endswith("stream"))

    def body(self, answer: Answer) -> Json:
        content: list[Json] = [{"text": answer.reply.text}] if answer.reply.text else []
        for index, call in enumerate(answer.reply.tools):
            called = {"toolUseId": answer.id("tooluse_", index), "name": call.name}
            content.append({"toolUse": called | {"input": call.parsed}})
        return {
            "output": {"message": {"role": "assistant", "content": content}},
            "stopReason": _STOPS[answer.ending],
            "metrics": {"latencyMs": 1},
        } | answer.usage_member(_usage)

    def events(self, answer: Answer) -> Iterator[Event]:
        whole, calls = self.body(answer), iter(answer.reply.tools)
        yield Event("messageStart", {"role": "assistant"})
        for index, block in enumerate(whole["output"]["message"]["content"]):
            place = {"contentBlockIndex": index}
            deltas: list[Json] = [{"text": piece} for piece in answer.reply.pieces]
            if "toolUse" in block:
                called = {key: block["toolUse"][key] for key in ("toolUseId", "name")}
                yield Event("contentBlockStart", place | {"start": {"toolUse": called}})
                deltas = [{"toolUse": {"input": next(calls).text}}]
            for delta in deltas:
                yield Event("contentBlockDelta", place | {"delta": delta}, is_content=True)
            yield Event("contentBlockStop", place)
        yield Event("messageStop", {"stopReason": whole["stopReason"]})
        yield Event("metadata", {"metrics": whole["metrics"]} | answer.usage_member(_usage))

    def free_reply(self, incoming: Incoming) -> Json | None:
        counted = re.search(r"/model/(.+)/count-tokens$", incoming.path)
        if not counted:
            return None
        model, invoked = _model(counted[1]), at(incoming.body, "input.invokeModel.body")
        if invoked:
            read = messages.read_prompt(json.loads(base64.b64decode(invoked)), model)
        else:
            read = _read_prompt(incoming.body["input"]["converse"], model, False)
        return {"inputTokens": input_tokens(read)}


class ClaudeOnBedrock(_Bedrock):
    name = "bedrock-messages"
    route = r"/model/(.*(?:claude|inference-profile).*)/(invoke|invoke-with-response-stream)"
    _messages = messages.Messages()

    def read(self, incoming: Incoming, route: re.Match[str]) -> Prompt:
        read = messages.read_prompt(incoming.body, _model(route[1]), route[2].endswith("stream"))
        read.options.update(read_options(dict(incoming.headers), _HEADER_OPTIONS))
        return read

    def body(self, answer: Answer) -> Json:
        return self._messages.body(answer)

    def events(self, answer: Answer) -> Iterator[Event]:
        def metrics(tokens: Tokens) -> Json:
            return {"inputTokenCount": tokens.input, "outputTokenCount": tokens.output}

        for name, data, is_content in self._messages.events(answer):
            if name == "message_stop":
                data = {"type": name} | answer.usage_member(
                    metrics, "amazon-bedrock-invocationMetrics"
                )
            encoded = base64.b64encode(json.dumps(data).encode()).decode()
            yield Event("chunk", {"bytes": encoded}, is_content)


class TitanEmbeddings(_Bedrock):
    name = "titan-embeddings"
    route = r"/model/(amazon\.titan-embed-text[^/]*)/invoke"

    def read(self, incoming: Incoming, route: re.Match[str]) -> Prompt:
        size = vector_size(incoming.body.get("dimensions"), 1536 if "v1" in route[1] else 1024)
        return Prompt(route[1], (Block("text", incoming.body["inputText"]),), dimensions=size)

    def body(self, answer: Answer) -> Json:
        (vector,) = vectors(answer.request.prompt)
        return {"embedding": vector, "inputTextTokenCount": answer.billed.input}


def _model(model_id: str) -> str:
    """The end of an ARN, which leaves the account's number out of a snapshot."""
    return model_id.rpartition("/")[2]


def _read_prompt(body: Json, model: str, stream: bool) -> Prompt:
    options, tools = read_options(body, _OPTIONS), listed(at(body, "toolConfig.tools"))
    options |= {tool["systemTool"]["name"]: True for tool in tools if "systemTool" in tool}
    blocks = _read_content([tool for tool in tools if "systemTool" not in tool])
    if schema := at(body, "outputConfig.textFormat.structure.jsonSchema.schema"):
        blocks.append(Block("schema", schema))
    blocks += prompt.system(_read_content(body.get("system")))
    for message in listed(body.get("messages")):
        blocks += prompt.message(str(message["role"]), _read_content(message["content"]))
    choice = at(body, "toolConfig.toolChoice") or {"auto": {}}
    return Prompt(model, tuple(blocks), stream, options, at(choice, "tool.name") or min(choice))


def _read_content(content: Any) -> list[Block]:
    blocks: list[Block] = []
    for part in listed(content):
        if "cachePoint" in part:
            blocks = prompt.marked(blocks, lifetime(part["cachePoint"]))
        else:
            blocks += prompt.cited(_read_part(part), at(part, "document.citations.enabled"))
    return blocks


def _read_part(part: Json) -> list[Block]:
    ((kind, value),) = part.items()
    if kind in ("text", "json"):
        return [Block("text", value if kind == "text" else prompt.as_json(value))]
    if kind == "toolSpec":
        return [prompt.tool(value["name"], value.get("description"), at(value, "inputSchema.json"))]
    if kind == "toolUse":
        return [prompt.tool_call(value["name"], value.get("input"))]
    if kind == "toolResult":
        return prompt.tool_result(_read_content(value.get("content")))
    if kind not in ("image", "document", "video", "audio"):
        return [prompt.other(value)]
    data = at(value, "source.bytes")
    if data is None and not at(value, "source.s3Location"):
        return [prompt.other(value["source"])]
    if data and value.get("format") in _TEXT_FORMATS:
        data = f"data:text/plain;base64,{data}"
    return [
        Block("image" if kind == "image" else "file", data or at(value, "source.s3Location.uri"))
    ]


def _usage(tokens: Tokens) -> Json:
    return {
        "inputTokens": tokens.input,
        "outputTokens": tokens.output,
        "totalTokens": tokens.total,
        "cacheReadInputTokens": tokens.cache_read,
        "cacheWriteInputTokens": tokens.cache_write,
    }
