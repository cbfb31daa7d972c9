"""aiohttp, where a request gets its connection: below middlewares, and above proxies and TLS."""

from collections.abc import Iterator
from typing import Any

from pytest_flowbudget._application.catcher import Address, Catcher, read_body
from pytest_flowbudget._application.hooks.patching import Patch


def hook(connector: Any, catcher: Catcher) -> Iterator[Patch]:
    open_connection = connector.BaseConnector.connect

    async def connect(self: Any, req: Any, *arguments: Any, **options: Any) -> Any:
        url = req.url
        address = Address.of(url.scheme, url.host, url.port)
        seen = catcher.suspect(req.method, address, url.raw_path_qs, req.headers.items())
        if seen and (diversion := catcher.divert(seen, await _content(req.body))):
            req.url = type(url)(catcher.provider.url + diversion.target, encoded=True)
            req.proxy = None
            req.headers.update(diversion.headers)
            self = connector.TCPConnector(force_close=True)
        return await open_connection(self, req, *arguments, **options)

    yield Patch(connector.BaseConnector, "connect", connect)


async def _content(body: Any) -> bytes:
    """`as_bytes` leaves the body able to be sent. Before 3.12 only one in memory can be read."""
    if hasattr(body, "as_bytes"):
        return bytes(await body.as_bytes())
    value = getattr(body, "_value", body)
    return read_body(value) if isinstance(value, bytes | str) else b""
