"""A provider that shares nothing with the kit, to confirm what the kit finds.

Each reply bills 1,000 tokens in and 1,000 out: $0.0125 on gpt-4o, and $0.018 on claude-sonnet-4-6.
"""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class BareProvider(ThreadingHTTPServer):
    """A test may set `model`, `usage` (None leaves it out), `tool`, `text`, `status` and `cut`.

    `outage` and `too_long` have the numbers of the requests that get a 500, or OpenAI's error for a
    long prompt. `error` ends each Chat or Messages stream. `stop_reason` is for Messages, and
    `has_running_totals` for Chat.
    """

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.sent, self.most, self.status = 0, 200, 200
        self.model = self.tool = self.stop_reason = self.error = None
        self.usage, self.text = {}, "{}"
        self.cut = self.has_running_totals = False
        self.outage, self.too_long = (), ()
        self.finish = threading.Event()  # While it is clear, a stream waits after its first text.
        self.finish.set()
        self.url = url = f"http://127.0.0.1:{self.server_port}"
        self.environment = {
            **dict.fromkeys(["OPENAI_BASE_URL", "OPENAI_API_BASE"], f"{url}/v1"),
            **dict.fromkeys(["ANTHROPIC_BASE_URL", "ANTHROPIC_API_BASE"], url),
            **dict.fromkeys(["OPENAI_API_KEY", "ANTHROPIC_API_KEY"], "made-up"),
            "NO_PROXY": "127.0.0.1",
        }
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *exception):
        self.finish.set()
        self.shutdown()
        self.server_close()

    def usage_of(self, input_name, output_name, **more):
        if self.usage is None:
            return {}
        return {"usage": {input_name: 1000, output_name: 1000, **more, **self.usage}}


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server = self.server
        server.sent += 1
        if server.sent > server.most or server.status != 200:
            return self.send_error(401 if server.status == 200 else server.status)
        if server.sent in server.outage:
            return self.send_error(500)
        if server.sent in server.too_long:
            return self.send_too_long()
        api = next(f for name, f in APIS.items() if name in self.path)
        head = {"id": f"id{server.sent}", "model": server.model or request.get("model")}
        body, first, rest = api(server, request, head)
        self.send_response(200)
        kind = "text/event-stream" if request.get("stream") else "application/json"
        self.send_header("Content-Type", kind)
        self.end_headers()
        if not request.get("stream"):
            return self.wfile.write(json.dumps(body).encode())
        with suppress(OSError):
            self.send_events(first)
            server.finish.wait(5)
            self.send_events([] if server.cut else rest)

    def send_too_long(self):
        message = "This model's maximum context length is 128000 tokens."
        error = {"type": "invalid_request_error", "code": "context_length_exceeded"}
        self.send_response(400)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"error": error | {"message": message}}).encode())

    def send_events(self, events):
        for event in events:
            name = f"event: {event['type']}\n" if "type" in event else ""
            data = event if event == "[DONE]" else json.dumps(event)
            self.wfile.write(f"{name}data: {data}\n\n".encode())


def chat(server, request, head):
    """The plain reply, and a stream's events up to its first text and after it."""
    message, reason = {"role": "assistant", "content": server.text}, "stop"
    if server.tool and request.get("tools"):
        function = {"name": server.tool[0], "arguments": json.dumps(server.tool[1])}
        call = {"index": 0, "id": head["id"], "type": "function", "function": function}
        message, reason = message | {"tool_calls": [call]}, "tool_calls"
    usage = server.usage_of("prompt_tokens", "completion_tokens", total_tokens=2000)
    choice = {"index": 0, "finish_reason": reason}
    head |= {"created": 1, "service_tier": request.get("service_tier", "default")}
    body = {
        **head,
        "object": "chat.completion",
        "choices": [choice | {"message": message}],
        **usage,
    }
    chunk = head | {"object": "chat.completion.chunk"}
    rest = [chunk | {"choices": [choice | {"delta": {}}]}]
    if usage and request.get("stream_options", {}).get("include_usage"):
        rest.append(chunk | {"choices": [], **usage})
    first = chunk | {"choices": [{"index": 0, "delta": message}]}
    if server.has_running_totals:
        first |= usage
    if server.error:
        rest = [{"error": {"type": server.error, "message": server.error}}]
    return body, [first], [*rest, "[DONE]"]


def responses(server, request, head):
    text = {"type": "output_text", "text": server.text, "annotations": []}
    item = {"type": "message", "role": "assistant", "content": [text]}
    if server.tool and request.get("tools"):
        call = {"name": server.tool[0], "arguments": json.dumps(server.tool[1])}
        item = {"type": "function_call", "call_id": head["id"], **call}
    empty = {**head, "object": "response", "created_at": 1, "output": []}
    output = [item | {"id": head["id"], "status": "completed"}]
    usage = server.usage_of("input_tokens", "output_tokens", total_tokens=2000)
    body = empty | {"status": "completed", "output": output, **usage}
    first = {"type": "response.created", "response": empty}
    return body, [first], [{"type": "response.completed", "response": body}]


def messages(server, request, head):
    usage = server.usage_of("input_tokens", "output_tokens")
    empty = {**head, "type": "message", "role": "assistant", "content": []}
    block, ending = {"type": "text", "text": server.text}, {"stop_reason": "end_turn"}
    start, delta = block | {"text": ""}, block | {"type": "text_delta"}
    if server.tool and request.get("tools"):
        name, arguments = server.tool
        start = {"type": "tool_use", "id": head["id"], "name": name, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
        block, ending = start | {"input": arguments}, {"stop_reason": "tool_use"}
    if server.stop_reason:
        ending = {"stop_reason": server.stop_reason}
    early = {"usage": usage["usage"] | {"output_tokens": 1}} if usage else {}
    first = [
        {"type": "message_start", "message": empty | early},
        {"type": "content_block_start", "index": 0, "content_block": start},
        {"type": "content_block_delta", "index": 0, "delta": delta},
    ]
    rest = [
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": ending, **usage},
        {"type": "message_stop"},
    ]
    if server.error:
        rest = [{"type": "error", "error": {"type": server.error, "message": server.error}}]
    return empty | {"content": [block], **ending, **usage}, first, rest


def other(server, request, head):
    """Enough of a batch, and of a list of embeddings."""
    batch = {"object": "batch", "status": "validating", "created_at": 1}
    return head | request | batch | {"data": [{"index": 0, "embedding": [0.5]}]}, [], []


APIS = {"/chat/completions": chat, "/responses": responses, "/messages": messages, "/": other}
