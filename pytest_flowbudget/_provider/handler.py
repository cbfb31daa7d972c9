"""One HTTP connection to the provider."""

import json
import time
from collections.abc import Iterator
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from typing import Any

from pytest_flowbudget._provider.apis import APIS
from pytest_flowbudget._provider.apis.base import Api
from pytest_flowbudget._provider.exchange import Answer, Call, CallSite
from pytest_flowbudget._provider.incoming import (
    CALL_SITE,
    LARGEST_REQUEST,
    Incoming,
    Rejected,
    host_and_target,
)
from pytest_flowbudget._provider.record import Record, Rejection
from pytest_flowbudget._provider.routing import api_for_errors, find_api

# What reading a body raises when a member has a form that its API does not allow.
_MALFORMED = (AttributeError, LookupError, TypeError, ValueError, RecursionError)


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
        self.close_connection |= not self.server.keeps_connections
        headers = {name.lower(): value for name, value in self.headers.items()}
        incoming = Incoming(self.command, *host_and_target(self.path), headers)
        try:
            if host := self._other_host():
                record.other_hosts.append(host)
                self._refuse(incoming, 403, "The fake provider forwards nothing.")
            else:
                incoming.content = self._read_body()
                self._route(record, incoming)
        except Rejected as rejected:
            # Without the query, which may hold a key.
            where = incoming.host + incoming.path
            record.rejected.append(Rejection(self.command, where, rejected.why, _site(incoming)))
            self._refuse(incoming, rejected.status, f"The fake provider says: {rejected.why}.")

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = do_HEAD = do_CONNECT = _serve

    def _other_host(self) -> str | None:
        """The host that a request to a proxy asks for."""
        if self.path.startswith("/"):
            return None
        host = self.path.rpartition("://")[2].partition("/")[0].rpartition("@")[2]
        return None if f"http://{host}" == self.server.url else host.removesuffix(":443")

    def _route(self, record: Record, incoming: Incoming) -> None:
        try:
            if not (found := find_api(incoming)):
                return self._send_free_reply(incoming)
            api, route = found
            call = record.arrive(api, incoming, api.read(incoming, route), _site(incoming))
        except _MALFORMED:
            raise Rejected(400, "the body is not in the form that its API takes") from None
        self._reply(api, record, call)

    def _send_free_reply(self, incoming: Incoming) -> None:
        for api in APIS:
            if (body := api.free_reply(incoming)) is not None:
                return self._send_json(200, body, {})
        raise Rejected(404, "no such route")

    def _read_body(self) -> bytes:
        too_large = Rejected(413, f"larger than the limit of {LARGEST_REQUEST // 2**20} MiB")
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
            raise Rejected(400, "the length of the body is not a number") from None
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

    def _reply(self, api: Api, record: Record, call: Call) -> None:
        reply = record.answer(call)
        answer = Answer(call.request, reply, call.billed)
        try:
            if reply.status == 200 and call.request.stream:
                return self._send_stream(api, answer, record, call)
        finally:
            record.end(call)
        if reply.status == 200:
            body = api.body(answer)
        else:
            body = api.too_long_error() if reply.too_long else api.error(reply.status, reply.text)
        self._send_json(reply.status, body, api.headers(reply.status, answer))

    def _send_stream(self, api: Api, answer: Answer, record: Record, call: Call) -> None:
        events = list(api.events(answer))
        middle = next((n for n, event in enumerate(events, 1) if event.is_content), 1)
        rest = events[middle:]
        if answer.reply.cut:
            rest = [api.error_event("Overloaded")] if answer.reply.cut == "error" else []
        self._send_head(200, {"Content-Type": api.stream_type, "Transfer-Encoding": "chunked"})
        self.wfile.write(b"".join(_chunk(api.frame(event)) for event in events[:middle]))
        time.sleep(answer.reply.stall_s)
        record.end(call)
        self.wfile.write(b"".join(_chunk(api.frame(event)) for event in rest) + _chunk(b""))

    def _refuse(self, incoming: Incoming, status: int, message: str) -> None:
        self.close_connection = True
        api = api_for_errors(incoming)
        self._send_json(status, api.error(status, message), api.headers(status, None))

    def _send_json(self, status: int, body: object, headers: dict[str, str]) -> None:
        content = json.dumps(body).encode()
        headers |= {"Content-Type": "application/json", "Content-Length": str(len(content))}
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


def _site(incoming: Incoming) -> CallSite | None:
    with suppress(*_MALFORMED):
        return CallSite(*json.loads(incoming.headers[CALL_SITE]))
    return None


def _chunk(content: bytes) -> bytes:
    return b"%x\r\n%b\r\n" % (len(content), content)
