"""Which of this process's requests are caught, and where they go instead."""

import json
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from pytest_flowbudget._application.background import Background
from pytest_flowbudget._application.call_site import find_call_site
from pytest_flowbudget._provider import routing
from pytest_flowbudget._provider.exchange import CallSite
from pytest_flowbudget._provider.incoming import CALL_SITE, Incoming
from pytest_flowbudget._provider.record import Rejection
from pytest_flowbudget._provider.server import ProviderServer

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_FOR_ONE_CONNECTION = ("host", "content-length", "transfer-encoding", "connection", "expect")


class Address(NamedTuple):
    host: str
    port: int

    @classmethod
    def of(cls, scheme: str, host: str, port: int | None) -> "Address":
        host = host.lower().strip("[]")
        usual_port = 443 if scheme == "https" else 80
        return cls("127.0.0.1" if host in _LOOPBACK else host, port or usual_port)

    @classmethod
    def split(cls, url: str) -> tuple["Address", str]:
        """With the rest of the URL."""
        parts = urlsplit(url)
        target = f"{parts.path}?{parts.query}" if parts.query else parts.path
        return cls.of(parts.scheme, parts.hostname or "", parts.port), target


class Diversion(NamedTuple):
    """What to send to the provider, with the same method and body."""

    target: str
    headers: dict[str, str]


class Catcher:
    """A hook asks `suspect` of each request, and `divert` once it has read a suspect's body."""

    def __init__(self, provider: ProviderServer, root: Path) -> None:
        self.provider = provider
        self.address, _ = Address.split(provider.url)
        self.exempt: list[tuple[Address, str]] = []
        self.catches_all_threads = False
        self.background = Background()
        # The requests that a test's background work made too late for its journal, by test.
        self.late: list[tuple[str, str]] = []
        self._root = root
        self._test_thread = threading.current_thread()

    @property
    def is_needed(self) -> bool:
        return self.catches_all_threads or self.background.is_busy

    @property
    def is_watching(self) -> bool:
        return self.catches_all_threads or self.background.owner is not None

    def suspect(
        self, method: str, address: Address, target: str, headers: Iterable[tuple[object, object]]
    ) -> Incoming | None:
        """`None` for a request that is to be left alone, whatever its body is."""
        if not self.is_watching:
            return None
        if any(address == own and target.startswith(path) for own, path in self.exempt):
            return None
        host = "" if address == self.address else address.host
        named = {_text(name).lower(): _text(value) for name, value in headers}
        request = Incoming(method.upper(), host, target, named)
        return request if self._is_certain(request) or routing.may_be_for_a_model(request) else None

    def divert(self, request: Incoming, content: bytes) -> Diversion | None:
        request.content = content
        if not (self._is_certain(request) or routing.is_for_a_model(request)):
            return None
        headers = {k: v for k, v in request.headers.items() if k not in _FOR_ONE_CONNECTION}
        headers.setdefault(CALL_SITE, json.dumps(site := self._call_site()))
        owner = self.background.starter
        if owner and owner.has_been_read and routing.find_api(request):
            self.late.append((owner.name, f"{request.path} ({site})"))
        host = f"/@{request.host}" if request.host else ""
        return Diversion(host + request.target, headers)

    def note_reading(self) -> None:
        """The running test reads its journal, which has all that it has sent so far."""
        if test := self.background.test:
            self.late = [each for each in self.late if each[0] != test.name]
            self.background.note_reading()

    def refuse(self, what: str, where: str, why: str) -> str:
        """For what cannot be diverted. It fails the test; the result is for the caller's error."""
        rejection = Rejection(what, where, why, self._call_site())
        self.provider.record.rejected.append(rejection)
        return f"flowbudget_provider stopped this: {rejection}"

    def _is_certain(self, request: Incoming) -> bool:
        return not request.host or routing.is_plainly_for_a_vendor(request)

    def _call_site(self) -> CallSite | None:
        return find_call_site(self._root, self._test_thread)


def read_body(body: object) -> bytes:
    """In any form that `http.client` and urllib3 take."""
    if isinstance(body, str):
        return body.encode()
    if isinstance(body, bytes | bytearray | memoryview):
        return bytes(body)
    if hasattr(body, "read"):
        return read_body(body.read())
    return b"".join(map(read_body, body)) if isinstance(body, Iterable) else b""


def _text(value: object) -> str:
    return value.decode("latin-1") if isinstance(value, bytes) else str(value)
