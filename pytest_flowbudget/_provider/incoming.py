"""An HTTP request, as the provider and the hooks in HTTP libraries both see it."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import unquote, urlsplit

LARGEST_REQUEST = 32 * 2**20
# The header in which a hook says where in the application a request was made.
CALL_SITE = "x-flowbudget-call-site"


class Rejected(Exception):
    def __init__(self, status: int, why: str) -> None:
        self.status, self.why = status, why


@dataclass
class Incoming:
    """`target` is the path with its query, and the names of `headers` are in lower case."""

    method: str
    host: str
    target: str
    headers: Mapping[str, str]
    content: bytes = b""

    @cached_property
    def path(self) -> str:
        return unquote(self.target.partition("?")[0]).rstrip("/")

    @cached_property
    def body(self) -> dict[str, Any]:
        """Raises `Rejected`."""
        try:
            body = json.loads(self.content)
        except RecursionError:
            raise Rejected(400, "the body is nested too deeply") from None
        except ValueError:
            raise Rejected(400, "the body is not JSON") from None
        if not isinstance(body, dict):
            raise Rejected(400, "the body names no model")
        body.pop("api_key", None)  # Some gateways take one there, and none is ever kept.
        return body


def by_way_of(provider_url: str, url: str) -> str:
    """An address at the provider that stands for `url`, and still shows its host."""
    if url.startswith(provider_url):
        return url
    parts = urlsplit(url)
    return f"{provider_url}/@{parts.hostname}{parts.path}"


def host_and_target(target: str) -> tuple[str, str]:
    """The reverse of `by_way_of`. The host is empty if the target names none."""
    if not target.startswith("/@"):
        return "", target
    host, _, rest = target[2:].partition("/")
    return host, f"/{rest}"
