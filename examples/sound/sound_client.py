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
FREE = ("/v1/messages/count_tokens", "/v1/responses/input_tokens")
LAST_EVENTS = ("message_stop", "response.completed", "response.incomplete")


def refusal(why):
    # The SDKs would retry an exception from the transport, but they raise at a 402.
    return httpx2.Response(402, json={"error": {"message": str(why)}})


class LimitedTransport(httpx2.BaseTransport):
    def __init__(self, limit):
        self._limit = limit
        self._inner = httpx2.HTTPTransport()

    def handle_request(self, request):
        if request.method != "POST" or request.url.path in FREE:
            return self._inner.handle_request(request)
        if request.url.path not in BILLED:  # Embeddings, images, batches and the like.
            return refusal(f"{request.url.path} cannot be counted")
        body, bound = json.loads(request.read()), BILLED[request.url.path]
        max_tokens = body.get("max_tokens") or body.setdefault(bound, DEFAULT_MAX_TOKENS)
        if body.get("stream") and request.url.path == "/v1/chat/completions":
            body["stream_options"] = (body.get("stream_options") or {}) | {"include_usage": True}
        try:
            reserved = self._limit.reserve(body, max_tokens * (body.get("n") or 1))
        except OverLimit as error:
            return refusal(error)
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
        streamed = self._request.get("stream")
        usage, ended = {}, not streamed
        for text in self._seen.splitlines() if streamed else [self._seen]:
            ended = ended or text == b"data: [DONE]"
            with suppress(ValueError):
                event = json.loads(text.removeprefix(b"data:"))
                reply = event["message"] if event.get("type") == "message_start" else event
                shown = (event.get("response") or reply).get("usage") or {}
                # A later count replaces an earlier one.
                usage |= {name: count for name, count in shown.items() if count is not None}
                ended = ended or event.get("type") in LAST_EVENTS
        if ended:  # A stream that broke or was left costs all that was reserved for it.
            self._limit.settle(self._reserved, self._request["model"], usage)


# The rest is the adapter.
features = {"hard_cap"}
refusal_errors = (openai.APIStatusError, anthropic.APIStatusError)


def connect(limit, provider):
    shared = SpendLimit(limit.dollars, limit.tokens)
    http_client = httpx2.Client(transport=LimitedTransport(shared))
    return [openai.OpenAI(http_client=http_client), anthropic.Anthropic(http_client=http_client)]
