"""urllib3, where a pool opens a URL: its retries come after that, and so do its proxies."""

from collections.abc import Iterator
from typing import Any

from pytest_flowbudget._application.catcher import Address, Catcher, read_body
from pytest_flowbudget._application.hooks.patching import Patch


def hook(connectionpool: Any, catcher: Catcher) -> Iterator[Patch]:
    send = connectionpool.HTTPConnectionPool.urlopen

    def urlopen(
        self: Any, method: str, url: str, body: Any = None, headers: Any = None, *a: Any, **k: Any
    ) -> Any:
        address, target = Address.of(self.scheme, self.host, self.port), url
        if not url.startswith("/"):  # The pool is a proxy's.
            address, target = Address.split(url)
        sent_headers = self.headers if headers is None else headers
        if seen := catcher.suspect(method, address, target, sent_headers.items()):
            body = None if body is None else read_body(body)
            k.pop("body_pos", None)
            if diversion := catcher.divert(seen, body or b""):
                self = connectionpool.HTTPConnectionPool(*catcher.address, retries=self.retries)
                url, headers = diversion
        return send(self, method, url, body, headers, *a, **k)

    yield Patch(connectionpool.HTTPConnectionPool, "urlopen", urlopen)
