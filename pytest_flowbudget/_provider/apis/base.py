"""What the provider needs to know of an API, and what the APIs' readers share."""

import hashlib
import json
import math
import re
from array import array
from collections.abc import Iterator, Mapping
from typing import Any

from pytest_flowbudget._provider.exchange import Answer, Event, Json
from pytest_flowbudget._provider.incoming import Incoming, Rejected
from pytest_flowbudget._provider.prompt import Lifetime, Prompt

# Values that mean the same as leaving the option out, at every vendor.
_NEUTRAL = {
    "n": (1,),
    "service_tier": ("auto", "default", "standard", "standard_only", "unspecified"),
    "speed": ("standard",),
    "verbosity": ("medium",),
    "inference_geo": ("global",),
    "modalities": ("text",),
    "cache_ttl": ("30m",),
}
# The settings of a vendor's own tool that bear on its price. Others may hold a key, or a random id.
_TOOL_SETTINGS = re.compile(r"max_.*|.*_size|size|quality|model|engine|memory_limit|.*_images")
_MOST_CHOICES, _MOST_DIMENSIONS = 128, 16_384


class Api:
    """One API. A subclass in a file of its own, and a line in `APIS`, add one."""

    name: str
    vendor: str
    # The end of the path of its POST. Gateways and cloud vendors put their own prefix before it.
    route: str
    # Where other services use the same path: the members by which its body is known.
    known_by: tuple[str, ...] = ()
    # Its vendor's hosts, the User-Agent of its SDKs, and a header that only its callers send.
    hosts: str
    user_agent: str
    sdk_header = ""
    # The variables that point its SDKs at the provider, each with what follows the provider's URL.
    addresses: Mapping[str, str] = {}
    stream_type = "text/event-stream"

    def read(self, incoming: Incoming, route: re.Match[str]) -> Prompt:
        raise NotImplementedError

    def body(self, answer: Answer) -> Json | list[Json]:
        raise NotImplementedError

    def events(self, answer: Answer) -> Iterator[Event]:
        raise NotImplementedError

    def error(self, status: int, message: str) -> Json:
        raise NotImplementedError

    def too_long_error(self) -> Json:
        raise NotImplementedError

    def error_event(self, message: str) -> Event:
        return Event(None, self.error(500, message))

    def headers(self, status: int, answer: Answer | None) -> dict[str, str]:
        return {}

    def frame(self, event: Event) -> bytes:
        data = event.data if isinstance(event.data, str) else json.dumps(event.data)
        name = f"event: {event.name}\n" if event.name else ""
        return f"{name}data: {data}\n\n".encode()

    def free_reply(self, incoming: Incoming) -> Json | None:
        """The answer to a request of its SDKs that costs nothing, if this is one."""
        return None

    def is_from_its_sdk(self, incoming: Incoming) -> bool:
        user_agent = incoming.headers.get("user-agent", "")
        return self.sdk_header in incoming.headers or bool(re.search(self.user_agent, user_agent))


def model_in(body: Json) -> str:
    if not isinstance(body.get("model"), str):
        raise Rejected(400, "the body names no model")
    return str(body["model"])


def at(value: Any, path: str) -> Any:
    """`at(body, "text.format")`, or `None`."""
    for key in path.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value


def listed(value: Any) -> list[Any]:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def read_options(body: Json, names: Mapping[str, str]) -> Json:
    """`names` goes from a path in the body to the option's common name."""
    options = {}
    for path, name in names.items():
        value = at(body, path)
        if isinstance(value, list) and all(isinstance(each, str) for each in value):
            value = ",".join(value) or None
        if isinstance(value, dict | list):
            value = True if value else None
        if isinstance(value, str):
            value = value.lower()
        if value is not None and value not in _NEUTRAL.get(name, ()):
            options[name] = value
    if options.get("n", 1) not in range(1, _MOST_CHOICES + 1):
        raise Rejected(400, f"the number of choices is not from 1 to {_MOST_CHOICES}")
    return options


def vendor_tool(name: str, settings: Any) -> Json:
    """The options that stand for a tool which the vendor runs, and bills, itself."""
    members = settings.items() if isinstance(settings, dict) else ()
    return {name: True} | {
        f"{name}.{key}": value
        for key, value in members
        if _TOOL_SETTINGS.fullmatch(key) and isinstance(value, str | int | float)
    }


def lifetime(mark: Any) -> Lifetime | None:
    if not isinstance(mark, dict):
        return None
    return "1h" if mark.get("ttl") == "1h" else "short"


def vector_size(asked: Any, default: int) -> int:
    if asked is not None and asked not in range(1, _MOST_DIMENSIONS + 1):
        raise Rejected(400, f"the size of a vector is not from 1 to {_MOST_DIMENSIONS:,}")
    return int(asked or default)


def vectors(prompt: Prompt) -> Iterator[list[float]]:
    """A unit vector for each block, which depends only on its text."""
    for block in prompt.blocks:
        digest = hashlib.shake_256(block.text.encode(errors="replace"))
        values = [value + 0.5 for value in array("b", digest.digest(prompt.dimensions or 0))]
        length = math.hypot(*values)
        yield [value / length for value in values]
