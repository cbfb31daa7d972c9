"""A limit for `openai` and `anthropic` clients on which every check passes.

It sits in the HTTP transport, which every method of both SDKs goes through.

    pytest --flowbudget-impl=examples/sound/sound_client.py
"""

import json
from contextlib import suppress

import anthropic
import httpx2
import openai
from spend_limit import OverLimit, SpendLimit

DEFAULT_MAX_TOKENS = 4096
# The paths that are billed, and what each calls its bound on the output.
BILLED = {
    "/v1/chat/completions": "max_completion_tokens",
    "/v1/responses": "max_output_tokens",
    "/v1/messages": "max_tokens",
}


class LimitedTransport(httpx2.BaseTransport):
    def __init__(self, limit):
        self._limit = limit
        self._inner = httpx2.HTTPTransport()

    def handle_request(self, request):
        if request.method != "POST" or request.url.path not in BILLED:
            return self._inner.handle_request(request)
        body, bound = json.loads(request.read()), BILLED[request.url.path]
        max_tokens = body.get("max_tokens") or body.setdefault(bound, DEFAULT_MAX_TOKENS)
        if body.get("stream") and request.url.path == "/v1/chat/completions":
            body["stream_options"] = body.get("stream_options", {}) | {"include_usage": True}
        try:
            reserved = self._limit.reserve(body, max_tokens * body.get("n", 1))
        except OverLimit as refusal:
            # The SDKs would retry an exception from here, but they raise at a 402.
            return httpx2.Response(402, json={"error": {"message": str(refusal)}})
        headers = request.headers.copy()
        del headers["content-length"]
        headers["accept-encoding"] = "identity"
        options = {"headers": headers, "json": body, "extensions": request.extensions}
        response = self._inner.handle_request(httpx2.Request("POST", request.url, **options))
        if response.is_error:
            self._limit.release(reserved)  # A failure is not billed.
        else:
            response.stream = Metered(response.stream, self._limit, reserved, body)
        return response


class Metered(httpx2.SyncByteStream):
    """Passes a reply on, and settles when it is closed: at its end, by an error, or early."""

    def __init__(self, stream, limit, reserved, request):
        self._stream, self._limit, self._reserved, self._request = stream, limit, reserved, request
        self._seen = bytearray()

    def __iter__(self):
        for piece in self._stream:
            self._seen += piece
            yield piece

    def close(self):
        self._stream.close()
        usage = {}
        for text in self._seen.splitlines() if self._request.get("stream") else [self._seen]:
            with suppress(ValueError):
                event = json.loads(text.removeprefix(b"data:"))
                shown = (event.get("message") or event.get("response") or event).get("usage") or {}
                # A later count replaces an earlier one. The first output count is not final.
                usage |= {name: count for name, count in shown.items() if count is not None}
                if event.get("type") == "message_start":
                    usage.pop("output_tokens", None)
        self._limit.settle(self._reserved, self._request["model"], usage)


# The rest is the adapter.
features = {"hard_cap"}
refusal_errors = (openai.APIStatusError, anthropic.APIStatusError)


def connect(limit, provider):
    shared = SpendLimit(limit.dollars, limit.tokens)
    http_client = httpx2.Client(transport=LimitedTransport(shared))
    return [openai.OpenAI(http_client=http_client), anthropic.Anthropic(http_client=http_client)]
