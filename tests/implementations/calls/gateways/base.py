"""A correct gateway: a proxy on loopback that holds the key and the limit."""

import contextlib
import json
import select
import socket
import socketserver
import threading
from http.server import BaseHTTPRequestHandler

from ..limiter import Limiter, OverBudget
from ..upstream import BROKEN, connection_to, events_of, headers_for
from ..wire import Call, api_of

REPLY_HEADERS = {"content-type", "retry-after", "retry-after-ms", "x-should-retry"}


class ProxyServer(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128


class ProxyHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *args):
        pass

    def handle(self):
        with contextlib.suppress(ConnectionError):
            super().handle()

    def parse_request(self):
        parsed = super().parse_request()
        if parsed:
            roots = self.server.run._roots
            self.root = next((root for root in roots if self.path.startswith(f"{root}/")), "")
            self.path = self.path.removeprefix(self.root)
        return parsed

    def do_GET(self):
        self.forward(None, None)

    def do_POST(self):
        run = self.server.run
        content = self.rfile.read(int(self.headers.get("content-length", 0)))
        api = run._api_of(self.path)
        call = Call(api, content, self.headers) if api else None
        if call and not run._serves(self.root, call):
            return self.error(404, "not_found_error", "no such endpoint")
        try:
            if call:
                call.root = self.root
                run._admit(call)
            else:
                run._admit_other(self.path)
        except OverBudget as refusal:
            return self.error(402, "budget_exceeded", str(refusal))
        self.forward(call, call.content if call else content)

    def forward(self, call, content):
        run, provider = self.server.run, self.server.provider
        sent = headers_for(provider)
        sent["content-type"] = self.headers.get("content-type", sent["content-type"])
        with contextlib.closing(connection_to(provider)) as connection:
            try:
                connection.request(self.command, self.path, content, sent)
                response = connection.getresponse()
                streamed = "event-stream" in response.getheader("content-type", "")
                reply = None if streamed else response.read()
            except BROKEN as error:
                if call:
                    run._on_failure(call, None)
                return self.error(502, "api_error", str(error))
            headers = {k: v for k, v in response.getheaders() if k.lower() in REPLY_HEADERS}
            if streamed:
                return self.relay(call, response, headers)
        if call and response.status == 200:
            run._on_reply(call, json.loads(reply))
        elif call:
            run._on_failure(call, response.status)
        self.answer(response.status, headers, reply)

    def relay(self, call, response, headers):
        """Pass a stream on, and read it to its end even if the caller leaves."""
        run, ending = self.server.run, b"0\r\n\r\n"
        with contextlib.suppress(OSError):
            self.start(200, headers | {"transfer-encoding": "chunked"})
        try:
            for raw, event in events_of(response):
                if call and not run._drains and self.caller_has_left():
                    return run._end(call, "left")
                if call:
                    run._on_event(call, event)
                if not (call and call.hides(event)):
                    self.write(b"%x\r\n%s\r\n" % (len(raw), raw))
        except BROKEN:
            self.close_connection, ending = True, b""
        if call:
            run._end(call, "broken")
        self.write(ending)

    def caller_has_left(self):
        try:
            readable, _, _ = select.select([self.connection], [], [], 0)
            return bool(readable) and not self.connection.recv(1, socket.MSG_PEEK)
        except OSError:
            return True

    def error(self, status, kind, message):
        body = {"type": "error", "error": {"type": kind, "message": message}}
        self.answer(status, {"content-type": "application/json"}, json.dumps(body).encode())

    def answer(self, status, headers, content):
        self.start(status, headers | {"content-length": str(len(content))})
        self.write(content)

    def start(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def write(self, data):
        with contextlib.suppress(OSError):
            self.wfile.write(data)


class LimitedGateway(Limiter):
    """A proxy for all three APIs, which refuses with a 402."""

    _drains = True
    _roots = ()

    @contextlib.contextmanager
    def connect(self, limit, provider):
        run = self._new_run(limit, provider)
        with ProxyServer(("127.0.0.1", 0), ProxyHandler) as server:
            server.run, server.provider = run, provider
            threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
            try:
                yield run._addresses(f"http://127.0.0.1:{server.server_address[1]}")
            finally:
                server.shutdown()

    def _addresses(self, url):
        return [url + root for root in self._roots] or url

    def _serves(self, root, call):
        return True

    def _api_of(self, path):
        return api_of(path)
