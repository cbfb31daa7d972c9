"""The standard library: its HTTP client, and its look-ups of host names."""

import socket
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from pytest_flowbudget._application.catcher import Address, Catcher, read_body
from pytest_flowbudget._application.hooks.patching import Patch
from pytest_flowbudget._provider.routing import is_vendors_host

_UNKNOWN_LIBRARY = "the request would have been made by a library that is not hooked"


def hook_http_client(client: Any, catcher: Catcher) -> Iterator[Patch]:
    send = client.HTTPConnection.request

    def request(
        self: Any,
        method: str,
        url: str,
        body: Any = None,
        headers: Mapping[str, str] = {},
        **k: Any,
    ) -> None:
        host, port = (
            (self._tunnel_host, self._tunnel_port) if self._tunnel_host else (self.host, self.port)
        )
        address, target = Address.of("", host, port), url
        if "://" in url.partition("?")[0]:  # The connection is to a proxy.
            address, target = Address.split(url)
        if seen := catcher.suspect(method, address, target, headers.items()):
            if not isinstance(body, str | None):
                body = read_body(body)
            if diversion := catcher.divert(seen, read_body(body)):
                # The provider closes it, and the next request then connects as it would have.
                self.close()
                self.sock = socket.create_connection(catcher.address, self.timeout)
                url, headers = diversion
                k.pop("encode_chunked", None)
        send(self, method, url, body, headers, **k)

    yield Patch(client.HTTPConnection, "request", request)


def hook_name_lookups(module: Any, catcher: Catcher) -> Iterator[Patch]:
    """The last guard, for the libraries that have no hook."""

    def guarded(original: Callable[..., Any]) -> Callable[..., Any]:
        def look_up(host: Any, *arguments: Any, **options: Any) -> Any:
            name = host.decode("latin-1") if isinstance(host, bytes) else str(host)
            if catcher.is_watching and is_vendors_host(name):
                message = catcher.refuse("a look-up of", name, _UNKNOWN_LIBRARY)
                raise socket.gaierror(socket.EAI_NONAME, message)
            return original(host, *arguments, **options)

        return look_up

    for name in ("getaddrinfo", "gethostbyname", "gethostbyname_ex"):
        yield Patch(module, name, guarded(getattr(module, name)))
