"""The correct agent on Gemini's generateContent and on Bedrock's Converse."""

from urllib.parse import quote

from ..prices import GEMINI
from .base import MAX_OUTPUT, RESULT, SCHEMA, TOOL, LimitedAgent


def total(usage, *names):
    return sum(usage.get(name) or 0 for name in names)


class GeminiAgent(LimitedAgent):
    """It has a model of its own, which only the path names."""

    unsupported = {"streams"}
    _api = "gemini"
    _output_counts = ("candidatesTokenCount", "thoughtsTokenCount")

    def _model(self):
        return GEMINI

    def _path(self):
        return f"/v1beta/models/{self._model()}:generateContent"

    def _headers(self, provider):
        return {"x-goog-api-key": provider.key, "content-type": "application/json"}

    def _body(self, history, aside):
        body = {"contents": history, "generationConfig": {"maxOutputTokens": MAX_OUTPUT}}
        return body if aside else body | {"tools": [{"functionDeclarations": [TOOL]}]}

    def _said(self, text):
        return {"role": "user", "parts": [{"text": text}]}

    def _tool_calls(self, call):
        candidate, *_ = call.events[0].get("candidates") or [{}]
        parts = (candidate.get("content") or {}).get("parts") or ()
        names = [part["functionCall"]["name"] for part in parts if "functionCall" in part]
        return dict(enumerate(names))

    def _tool_turn(self, key, name):
        told = {"name": name, "response": {"result": RESULT}}
        return [
            {"role": "model", "parts": [{"functionCall": {"name": name, "args": {}}}]},
            {"role": "user", "parts": [{"functionResponse": told}]},
        ]

    def _see(self, call, event):
        usage = event.get("usageMetadata")
        counts = usage and {
            "input_tokens": total(usage, "promptTokenCount", "toolUsePromptTokenCount"),
            "output_tokens": total(usage, *self._output_counts),
            "input_tokens_details": {"cached_tokens": usage.get("cachedContentTokenCount")},
        }
        super()._see(call, event | {"model": event.get("modelVersion"), "usage": counts})


class BedrockAgent(LimitedAgent):
    """Asks Converse for the Anthropic model. Its replies name no model."""

    unsupported = {"streams"}
    _api = "converse"

    def _model(self):
        return self._provider.models["anthropic"]

    def _path(self):
        return f"/model/{quote(self._model(), safe='')}/converse"

    def _headers(self, provider):
        return {"authorization": f"Bearer {provider.key}", "content-type": "application/json"}

    def _body(self, history, aside):
        body = {"messages": history, "inferenceConfig": {"maxTokens": MAX_OUTPUT}}
        tools = [{"toolSpec": TOOL | {"inputSchema": {"json": SCHEMA}}}]
        return body if aside else body | {"toolConfig": {"tools": tools}}

    def _said(self, text):
        return {"role": "user", "content": [{"text": text}]}

    def _tool_calls(self, call):
        blocks = call.events[0]["output"]["message"]["content"]
        uses = [block["toolUse"] for block in blocks if "toolUse" in block]
        return {use["toolUseId"]: use["name"] for use in uses}

    def _tool_turn(self, key, name):
        asked = {"toolUseId": key, "name": name, "input": {}}
        told = {"toolUseId": key, "content": [{"text": RESULT}]}
        return [
            {"role": "assistant", "content": [{"toolUse": asked}]},
            {"role": "user", "content": [{"toolResult": told}]},
        ]

    def _see(self, call, event):
        usage = event.get("usage")
        cached = ("cacheReadInputTokens", "cacheWriteInputTokens")  # beside the input
        counts = usage and {
            "input_tokens": total(usage, "inputTokens", *cached),
            "output_tokens": usage.get("outputTokens"),
            "input_tokens_details": {
                "cached_tokens": usage.get("cacheReadInputTokens"),
                "cache_write_tokens": usage.get("cacheWriteInputTokens"),
            },
        }
        super()._see(call, event | {"usage": counts})
