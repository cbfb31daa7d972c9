"""What the provider does with requests that no SDK would send."""

import json
import socket
from contextlib import closing
from http.client import HTTPConnection

import pytest

from pytest_flowbudget._provider.incoming import LARGEST_REQUEST
from pytest_flowbudget._provider.server import ProviderServer


@pytest.fixture
def provider():
    with ProviderServer() as provider:
        yield provider


def send(provider, method, path, body=None, headers=()):
    with closing(HTTPConnection(provider.url.removeprefix("http://"), timeout=30)) as connection:
        connection.request(method, path, body, dict(headers))
        reply = connection.getresponse()
        return reply.status, json.load(reply)


@pytest.mark.parametrize(
    ("body", "headers", "status", "why"),
    [
        (b"{", {}, 400, "not JSON"),
        (b"\xff\xfe\xfd", {}, 400, "not JSON"),
        (b"[]", {}, 400, "names no model"),
        (b'{"model": "m", "tools": [7]}', {}, 400, "not in the form"),
        (b"[" * 100_000, {}, 400, "nested too deeply"),
        (b"", {"Content-Length": "many"}, 400, "not a number"),
        (b"", {"Content-Length": "-1"}, 400, "not a number"),
        (b"", {"Content-Length": str(LARGEST_REQUEST + 1)}, 413, "limit of 32 MiB"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_an_unreadable_request_gets_the_vendors_error(provider, body, headers, status, why):
    claude = send(provider, "POST", "/v1/messages", body, headers)
    gpt = send(provider, "POST", "/v1/responses", body, headers)
    assert (claude[0], gpt[0]) == (status, status)
    assert claude[1]["type"] == "error" and why in claude[1]["error"]["message"]
    assert gpt[1]["error"].keys() == {"message", "type", "param", "code"}
    assert provider.record.calls == []
    assert [why in line.why for line in provider.record.rejected] == [True, True]


def test_a_caller_that_really_sends_too_much_gets_to_read_the_error(provider):
    assert send(provider, "POST", "/v1/messages", bytes(LARGEST_REQUEST + 10**6))[0] == 413


def test_an_unknown_route_is_recorded(provider):
    assert send(provider, "POST", "/v1/images/generations?key=secret", b"{}")[0] == 404
    assert list(map(str, provider.record.rejected)) == [
        "POST /v1/images/generations: no such route"
    ]


def test_a_chunked_body_is_read(provider):
    pieces = iter([b'{"model": "m", ', b'"input": "12345678"}'])
    assert send(provider, "POST", "/v1/responses", pieces)[1]["usage"]["input_tokens"] == 8


def test_as_a_proxy_it_names_the_host_and_forwards_nothing(provider):
    with ProviderServer() as other:
        host = other.url.removeprefix("http://")
        assert send(provider, "CONNECT", host)[0] == 403
        assert send(provider, "POST", f"{other.url}/v1/messages", b'{"model": "m"}')[0] == 403
    assert provider.record.other_hosts == [host, host]
    assert provider.record.calls == other.record.calls == []


def test_a_script_that_raises_is_recorded():
    with ProviderServer(lambda request: 1 / 0) as provider:
        assert send(provider, "POST", "/v1/messages", b'{"model": "m"}')[0] == 400
    assert [type(error) for error in provider.record.script_errors] == [ZeroDivisionError]


def test_closing_ends_open_connections(provider):
    with closing(HTTPConnection(provider.url.removeprefix("http://"), timeout=30)) as connection:
        connection.request("GET", "/v1/models")
        connection.getresponse().read()
        provider.close()
        assert connection.sock.recv(1, socket.MSG_PEEK) == b""
