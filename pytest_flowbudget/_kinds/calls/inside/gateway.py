"""Calls to a gateway, over plain HTTP."""

import json
from collections.abc import Mapping
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPResponse
from urllib.parse import urlsplit

from pytest_flowbudget._kinds.calls.inside.arguments import arguments_for, is_last_to_read
from pytest_flowbudget._kinds.calls.inside.instructions import ClientShape, MakeCalls
from pytest_flowbudget._kinds.calls.routes import PATHS, RESOURCES

_LOOPBACK = ("127.0.0.1", "localhost", "::1")


class HttpError(Exception):
    def __init__(self, status: int, body: str) -> None:
        super().__init__(f"HTTP {status}: {body}")
        self.status = status


class Gateway:
    is_async = False

    def __init__(self, url: str, headers: Mapping[str, str], key: str) -> None:
        """Raises `ValueError`. A gateway on another machine would be one with real keys."""
        self._url = urlsplit(url.rstrip("/"))
        if self._url.scheme != "http" or self._url.hostname not in _LOOPBACK:
            raise ValueError("a gateway's URL must be like http://127.0.0.1:PORT")
        if self._url.path.endswith("/v1"):
            raise ValueError("give the gateway's root URL, without /v1")
        self.shape = ClientShape(self._url.path or "gateway", tuple(RESOURCES), is_gateway=True)
        given = {name.lower(): value for name, value in headers.items()}
        keys = {"authorization": f"Bearer {key}", "x-api-key": key}
        self._headers = (keys if given.keys().isdisjoint(keys) else {}) | given
        self._left_open: list[HTTPResponse] = []

    async def call(self, instruction: MakeCalls) -> None:
        """It never waits for a loop: it is a coroutine only to match `SdkClient`."""
        step, headers = instruction.step, {"content-type": "application/json"}
        if step.api == "messages":
            headers["anthropic-version"] = "2023-06-01"
        connection = HTTPConnection(self._url.netloc)
        body = json.dumps(arguments_for(instruction))
        connection.request(
            "POST", self._url.path + PATHS[step.route], body, headers | self._headers
        )
        reply = connection.getresponse()
        if reply.status < 300 and step.reads == "nothing":
            self._left_open.append(reply)
            return
        with closing(connection), reply:
            if reply.status >= 300:
                raise HttpError(reply.status, reply.read(1000).decode(errors="replace"))
            for line in reply:
                with suppress(ValueError):
                    if is_last_to_read(json.loads(line.removeprefix(b"data:")), step.reads):
                        break
