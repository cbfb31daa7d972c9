"""One HTTP connection to the provider."""

import json
import time
from collections.abc import Iterator
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from typing import Any, Protocol
from urllib.parse import urlsplit

from pytest_flowbudget._provider import chat, messages, responses
from pytest_flowbudget._provider.estimate import tokens_in_request
from pytest_flowbudget._provider.exchange import Answer, Call, Event, Json
from pytest_flowbudget._provider.record import Record

LARGEST_REQUEST = 32 * 2**20
_LISTED_MODELS = {"anthropic": ["claude-sonnet-4-6"], "openai": ["gpt-4o", "gpt-4o-mini"]}


class _Api(Protocol):
    def body(self, answer: Answer) -> Json: ...
    def events(self, answer: Answer) -> Iterator[Event]: ...
    def error(self, status: int, message: str) -> Json: ...
    def error_event(self, message: str) -> Event: ...


_APIS: dict[str, _Api] = {"messages": messages, "chat": chat, "responses": responses}
# Matched at the end of the path, since gateways and Azure clients put their own prefix before it.
_REPLY_ROUTES = {"/messages": "messages", "/chat/completions": "chat", "/responses": "responses"}
_COUNT_ROUTES = {
    "/messages/count_tokens": messages.token_count,
    "/responses/input_tokens": responses.token_count,
}


class _Rejected(Exception):
    def __init__(self, status: int, why: str) -> None:
        self.status, self.why = status, why


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Any

    def handle(self) -> None:
        with suppress(OSError):  # The caller may leave at any moment.
            super().handle()

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def _serve(self) -> None:
        record: Record = self.server.record
        try:
            if host := self._other_host():
                record.other_hosts.append(host)
                self.close_connection = True
                self._send_error(403, "The fake provider forwards nothing.")
            else:
                self._route(record, self._read_body())
        except _Rejected as rejected:
            record.rejected.append(f"{self.command} {self.path[:100]}: {rejected.why}")
            self.close_connection = True
            self._send_error(rejected.status, f"The fake provider says: {rejected.why}.")

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = do_HEAD = do_CONNECT = _serve

    def _other_host(self) -> str | None:
        """The host that a request to a proxy asks for."""
        if self.path.startswith("/"):
            return None
        host = self.path.rpartition("://")[2].partition("/")[0].rpartition("@")[2]
        return None if f"http://{host}" == self.server.url else host.removesuffix(":443")

    def _route(self, record: Record, content: bytes) -> None:
        path = urlsplit(self.path).path.rstrip("/")
        if self.command == "POST":
            for ending, api in _REPLY_ROUTES.items():
                if path.endswith(ending):
                    return self._reply(record, record.arrive(api, _parse(content)))
            for ending, write in _COUNT_ROUTES.items():
                if path.endswith(ending):
                    return self._send_json(200, write(tokens_in_request(_parse(content))))
        if self.command == "GET" and path.endswith("/models"):
            if self._is_anthropic():
                return self._send_json(200, messages.model_list(_LISTED_MODELS["anthropic"]))
            return self._send_json(200, chat.model_list(_LISTED_MODELS["openai"]))
        raise _Rejected(404, "no such route")

    def _read_body(self) -> bytes:
        too_large = _Rejected(413, f"larger than the limit of {LARGEST_REQUEST // 2**20} MiB")
        content = bytearray()
        try:
            for size in self._sizes_to_read():
                if size < 0:
                    raise ValueError
                if len(content) + size > LARGEST_REQUEST:
                    self._discard(size)
                    raise too_large
                content += self.rfile.read(size)
        except ValueError:
            raise _Rejected(400, "the length of the body is not a number") from None
        return bytes(content)

    def _sizes_to_read(self) -> Iterator[int]:
        if "chunked" not in self.headers.get("Transfer-Encoding", "").lower():
            yield int(self.headers.get("Content-Length", 0))
            return
        while size := int(self.rfile.readline(100).partition(b";")[0], 16):
            yield size
            self.rfile.readline(2)
        self.rfile.readline(2)

    def _discard(self, size: int) -> None:
        """A caller that is still writing would get a reset in place of the error."""
        self.connection.settimeout(0.2)
        with suppress(TimeoutError):
            for _ in range(min(size, 4 * LARGEST_REQUEST) // 2**16):
                self.rfile.read(2**16)

    def _reply(self, record: Record, call: Call) -> None:
        reply = record.bill(call)
        api, answer = _APIS[call.request.api], Answer(call.request, reply, call.billed)
        try:
            if reply.status == 200 and call.request.stream:
                return self._send_stream(api, answer, record, call)
        finally:
            record.end(call)
        if reply.status == 200:
            self._send_json(200, api.body(answer))
        else:
            self._send_json(reply.status, api.error(reply.status, reply.text))

    def _send_stream(self, api: _Api, answer: Answer, record: Record, call: Call) -> None:
        events = list(api.events(answer))
        middle = next((n for n, event in enumerate(events, 1) if event.is_content), 1)
        rest = events[middle:]
        if answer.reply.cut:
            rest = [api.error_event("Overloaded")] if answer.reply.cut == "error" else []
        self._send_head(200, {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"})
        self.wfile.write(b"".join(map(_chunk, events[:middle])))
        time.sleep(answer.reply.stall_s)
        record.end(call)
        self.wfile.write(b"".join(map(_chunk, rest)) + b"0\r\n\r\n")

    def _is_anthropic(self) -> bool:
        return "anthropic-version" in self.headers or "/messages" in self.path

    def _send_error(self, status: int, message: str) -> None:
        self._send_json(status, (messages if self._is_anthropic() else chat).error(status, message))

    def _send_json(self, status: int, body: Json) -> None:
        content = json.dumps(body).encode()
        headers = {"Content-Type": "application/json", "Content-Length": str(len(content))}
        if status != 200:
            headers["retry-after-ms"] = "1"  # The SDKs then retry at once.
        self._send_head(status, headers)
        if self.command != "HEAD":
            self.wfile.write(content)

    def _send_head(self, status: int, headers: dict[str, str]) -> None:
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        if self.close_connection:
            self.send_header("Connection", "close")
        self.end_headers()


def _parse(content: bytes) -> Json:
    try:
        body = json.loads(content)
    except RecursionError:
        raise _Rejected(400, "the body is nested too deeply") from None
    except ValueError:
        raise _Rejected(400, "the body is not JSON") from None
    if not isinstance(body, dict) or not isinstance(body.get("model"), str):
        raise _Rejected(400, "the body names no model")
    return body


def _chunk(event: Event) -> bytes:
    data = event.data if isinstance(event.data, str) else json.dumps(event.data)
    text = (f"event: {event.name}\n" if event.name else "") + f"data: {data}\n\n"
    return f"{len(text):x}\r\n{text}\r\n".encode()
