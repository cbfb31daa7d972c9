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
from pytest_flowbudget._provider.prompt import LONG_LIFETIMES, Prompt

# Values that mean the same as leaving the option out, at every vendor.
_NEUTRAL = {
    "n": (1,),
    "service_tier": ("auto", "default", "standard", "standard_only", "unspecified"),
    "speed": ("standard",),
    "verbosity": ("medium",),
    "inference_geo": ("global",),
    "modalities": ("text",),
    "cache_ttl": ("30m",),
    "completion_window": ("soonest",),
}
_SYNONYMS = {("service_tier", "fast"): "priority"}
# Of a feature's settings, these and all numbers are compared. Others may hold a key or a random id.
_PRICED_WORDS = re.compile(r"(size|quality|fidelity|model|engine|memory_limit|Offset)$")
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
    options: Json = {}
    for path, name in names.items():
        value = at(body, path)
        if isinstance(value, list) and all(isinstance(each, str) for each in value):
            value = ",".join(value) or None
        if isinstance(value, str):
            value = _SYNONYMS.get((name, value.lower()), value.lower())
        if isinstance(value, dict | list):
            options |= feature(name, value) if value else {}
        elif value is not None and value not in _NEUTRAL.get(name, ()):
            options[name] = value
    if options.get("n", 1) not in range(1, _MOST_CHOICES + 1):
        raise Rejected(400, f"the number of choices is not from 1 to {_MOST_CHOICES}")
    return options


def feature(name: str, settings: Any) -> Json:
    """The options that stand for something that the vendor runs, such as a tool of its own."""
    return {name: True} | dict(_priced_settings(name, settings))


def _priced_settings(path: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _priced_settings(f"{path}.{key}", inner)
    elif type(value) in (int, float) or (isinstance(value, str) and _PRICED_WORDS.search(path)):
        yield path, value


def lifetime(mark: Any) -> str | None:
    if not isinstance(mark, dict):
        return None
    return str(mark.get("ttl")) if mark.get("ttl") in LONG_LIFETIMES else "short"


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
