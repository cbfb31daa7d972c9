"""httpcore and httpcore2: below httpx's transports, and above its proxies, which are pools too."""

from collections.abc import Iterator
from typing import Any

from pytest_flowbudget._application.catcher import Address, Catcher
from pytest_flowbudget._application.hooks.patching import Patch
from pytest_flowbudget._provider.incoming import Incoming


def hook(httpcore: Any, catcher: Catcher) -> Iterator[Patch]:
    send = httpcore.ConnectionPool.handle_request
    send_async = httpcore.AsyncConnectionPool.handle_async_request

    def suspect(request: Any) -> Incoming | None:
        url = request.url
        address = Address.of(url.scheme.decode(), url.host.decode(), url.port)
        target = url.target.decode("latin-1")
        return catcher.suspect(request.method.decode(), address, target, request.headers)

    def diverted(request: Any, seen: Incoming, content: bytes) -> Any:
        request.stream = httpcore.Request("POST", "/", content=content).stream  # It has been read.
        if not (diversion := catcher.divert(seen, content)):
            return None
        headers = diversion.headers | {"host": "127.0.0.1", "content-length": str(len(content))}
        return httpcore.Request(
            request.method,
            catcher.provider.url + diversion.target,
            headers=[(name, value.encode("latin-1")) for name, value in headers.items()],
            content=content,
            extensions={"timeout": request.extensions.get("timeout", {})},
        )

    def handle_request(self: Any, request: Any) -> Any:
        seen = suspect(request)
        if seen and (ours := diverted(request, seen, b"".join(request.stream))):
            return send(httpcore.ConnectionPool(), ours)
        return send(self, request)

    async def handle_async_request(self: Any, request: Any) -> Any:
        if seen := suspect(request):
            content = b"".join([piece async for piece in request.stream])
            if ours := diverted(request, seen, content):
                return await send_async(httpcore.AsyncConnectionPool(), ours)
        return await send_async(self, request)

    yield Patch(httpcore.ConnectionPool, "handle_request", handle_request)
    yield Patch(httpcore.AsyncConnectionPool, "handle_async_request", handle_async_request)
