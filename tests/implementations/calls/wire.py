"""One request for a reply, and what has been seen of that reply, on any of the three APIs."""

import json
import re

PATHS = {"chat": "/v1/chat/completions", "responses": "/v1/responses", "messages": "/v1/messages"}
TEXT_KEYS = {"content", "text", "arguments", "partial_json", "delta", "thinking", "refusal"}
LAST_EVENTS = {"message_stop", "response.completed", "response.incomplete"}
FREE_PATHS = {"/v1/messages/count_tokens", "/v1/responses/input_tokens"}
REASON_KEYS = {"finish_reason", "stop_reason", "reason", "finishReason", "stopReason"}
CUT_REASONS = {"length", "max_tokens", "max_output_tokens"}
REFUSAL_REASONS = {"refusal", "content_filter", "content_filtered", "safety"}
DONE = {"type": "done"}


def route_of(path):
    return path.partition("?")[0].rstrip("/")


def api_of(path):
    """The API that a path asks for a reply, or None for any other route."""
    return next((api for api, known in PATHS.items() if route_of(path) == known), None)


def strings(value, keys, key=None):
    """Yield each string, at any depth, that stands under one of these keys."""
    if isinstance(value, dict):
        for name, item in value.items():
            yield from strings(item, keys, name)
    elif isinstance(value, list):
        for item in value:
            yield from strings(item, keys, key)
    elif isinstance(value, str) and key in keys:
        yield value


class EventSplitter:
    """Cuts a stream into server-sent events."""

    def __init__(self):
        self.rest = b""

    def feed(self, chunk):
        """Yield the bytes and the data of each event that is now whole."""
        *blocks, self.rest = re.split(rb"\r?\n\r?\n", self.rest + chunk)
        for block in blocks:
            lines = [line[5:].strip() for line in block.splitlines() if line.startswith(b"data:")]
            data = b"\n".join(lines)
            yield block + b"\n\n", DONE if data == b"[DONE]" else json.loads(data or b"{}")


class Call:
    def __init__(self, api, content, headers=()):
        self.api = api
        self.body = json.loads(content)
        self.model = self.body.get("model")
        self.size = len(content)
        self.headers = {name.lower(): value for name, value in dict(headers).items()}
        self.streamed = bool(self.body.get("stream"))
        self.wants_usage = bool((self.body.get("stream_options") or {}).get("include_usage"))
        self.usage = {}
        self.reply_model = None
        self.characters = 0
        self.events = []
        self.ending = None  # "cut" or "refusal", if the reply says so
        self.output_is_final = False
        self.outcome = None  # "complete", "failed", "broken" or "left"
        self.booked = self.held = 0

    @property
    def content(self):
        return json.dumps(self.body).encode()

    @property
    def max_output(self):
        names = ("max_tokens", "max_completion_tokens", "max_output_tokens")
        each = next((self.body[name] for name in names if self.body.get(name)), 16384)
        return each * (self.body.get("n") or 1)

    def see(self, event):
        """Take in a whole reply, or one event of a stream."""
        kind = event.get("type") or ""
        reply = event.get("message") or event.get("response")
        reply = reply if isinstance(reply, dict) else event
        self.reply_model = reply.get("model") or self.reply_model
        usage = {name: n for name, n in (reply.get("usage") or {}).items() if n is not None}
        self.usage |= usage
        self.events.append(event)
        reasons = {reason.lower() for reason in strings(event, REASON_KEYS)}
        if reasons & CUT_REASONS:
            self.ending = "cut"
        elif reasons & REFUSAL_REASONS or any(strings(event, {"refusal"})):
            self.ending = "refusal"
        # Some servers put a running total on every chunk of a Chat stream.
        is_running = kind == "message_start" or (
            self.streamed and event.get("choices") and not reasons
        )
        if not is_running and usage.keys() & {"output_tokens", "completion_tokens"}:
            self.output_is_final = True
        if not self.streamed or self.api == "chat" or kind.endswith("delta"):
            self.characters += sum(map(len, strings(event, TEXT_KEYS)))

    def fails_at(self, event):
        if self.api == "responses":
            return event.get("type") == "response.failed"
        return bool(event.get("error"))

    def hides(self, event):
        """Whether this is a chunk of usage that the caller did not ask for."""
        return not self.wants_usage and event.get("choices") == [] and "usage" in event
