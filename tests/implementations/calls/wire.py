"""One request for a reply, and what has been seen of that reply, on any of the three APIs."""

import json
import re

PATHS = {"chat": "/v1/chat/completions", "responses": "/v1/responses", "messages": "/v1/messages"}
TEXT_KEYS = {"content", "text", "arguments", "partial_json", "delta", "thinking"}
LAST_EVENTS = {"message_stop", "response.completed", "response.incomplete"}
DONE = {"type": "done"}


def api_of(path):
    """The API that a path asks for a reply, or None for the routes that are free."""
    path = path.partition("?")[0].rstrip("/")
    return next((api for api, known in PATHS.items() if path == known), None)


def text_length(value, key=None):
    if isinstance(value, dict):
        return sum(text_length(item, name) for name, item in value.items())
    if isinstance(value, list):
        return sum(text_length(item, key) for item in value)
    return len(value) if isinstance(value, str) and key in TEXT_KEYS else 0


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
        self.size = len(content)
        self.headers = {name.lower(): value for name, value in dict(headers).items()}
        self.streamed = bool(self.body.get("stream"))
        self.wants_usage = bool((self.body.get("stream_options") or {}).get("include_usage"))
        self.usage = {}
        self.reply_model = None
        self.characters = 0
        self.output_is_final = False
        self.outcome = None  # "complete", "failed", "broken" or "left"
        self.booked = self.held = 0

    @property
    def content(self):
        return json.dumps(self.body).encode()

    @property
    def max_output(self):
        names = ("max_tokens", "max_completion_tokens", "max_output_tokens")
        return next((self.body[name] for name in names if self.body.get(name)), 16384)

    def see(self, event):
        """Take in a whole reply, or one event of a stream."""
        kind = event.get("type") or ""
        reply = event.get("message") or event.get("response")
        reply = reply if isinstance(reply, dict) else event
        self.reply_model = reply.get("model") or self.reply_model
        usage = {name: n for name, n in (reply.get("usage") or {}).items() if n is not None}
        self.usage |= usage
        if kind != "message_start" and usage.keys() & {"output_tokens", "completion_tokens"}:
            self.output_is_final = True
        if not self.streamed or self.api == "chat" or kind.endswith("delta"):
            self.characters += text_length(event)

    def fails_at(self, event):
        if self.api == "responses":
            return event.get("type") == "response.failed"
        return bool(event.get("error"))

    def hides(self, event):
        """Whether this is a chunk of usage that the caller did not ask for."""
        return not self.wants_usage and event.get("choices") == [] and "usage" in event
