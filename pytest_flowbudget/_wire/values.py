"""What crosses the wire: JSON, and tags for all that JSON lacks."""

from __future__ import annotations

import dataclasses
import functools
import os
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from typing import Any

from pytest_flowbudget._values.errors import error_name
from pytest_flowbudget._values.json_text import tag_number, untag_number

Request = Callable[[dict[str, Any]], Any]


class RemoteError(Exception):
    """An error, or a reason, of the child's. Each name has a subclass, so it can be caught."""

    name = "Error"
    stack = ""


@functools.cache
def error_type(name: str) -> type[RemoteError]:
    return type(name.replace("\0", ""), (RemoteError,), {"name": name})


def encode_error(error: BaseException) -> dict[str, str]:
    return {"name": error_name(error), "message": str(error)}


def decode_error(fields: Mapping[str, Any]) -> RemoteError:
    error = error_type(str(fields["name"]))(str(fields.get("message", "")))
    stack = str(fields.get("stack") or "")
    error.stack = stack if str(error) in stack and stack else f"{error.name}: {error}\n{stack}"
    return error


class RemoteObject:
    """Stands for an object of the child's. One object has one stand-in, so `is` works."""

    def __init__(self, request: Request, reference: Mapping[str, Any]) -> None:
        vars(self).update(
            _request=request,
            _number=reference["$object"],
            _methods=frozenset(reference["methods"]),
            _fields=frozenset(reference["fields"]),
        )

    def __getattr__(self, name: str) -> Any:
        if name not in self._methods:
            return self._flowbudget_read([(self, name)])[0]
        call = {"type": "call", "object": self._number, "method": name}
        return lambda *args: self._request(call | {"args": args})

    def __setattr__(self, name: str, value: object) -> None:
        self._request({"type": "set", "object": self._number, "field": name, "value": value})

    def __dir__(self) -> list[str]:
        return [*self._methods, *self._fields]

    def _flowbudget_read(self, wanted: Sequence[tuple[Any, str]]) -> Any:
        """Fields of several objects, in one round trip."""
        for target, name in wanted:
            if name not in target._fields:
                raise AttributeError(f"no field {name}", name=name, obj=target)
        fields = [[target._number, name] for target, name in wanted]
        return self._request({"type": "get", "fields": fields})


class Codec:
    """Remembers the functions that went out and the objects that came in, for one scenario."""

    def __init__(self, request: Request) -> None:
        self.functions: dict[int, Callable[..., Any]] = {}
        self.world: Any = None
        self._request = request
        self._objects: dict[object, RemoteObject] = {}
        self._function_count = 0

    def forget(self) -> None:
        self.world = None
        self.functions.clear()
        self._objects.clear()

    def encode(self, value: Any) -> Any:
        if value is None or isinstance(value, str | bool):
            return value
        if isinstance(value, int | float | Decimal):
            return tag_number(float(value) if isinstance(value, Decimal) else value)
        if isinstance(value, list | tuple):
            return [self.encode(item) for item in value]
        if isinstance(value, Mapping):
            return {key: self.encode(item) for key, item in value.items()}
        if isinstance(value, RemoteObject):
            return {"$object": value._number}
        if isinstance(value, BaseException):
            return {"$error": encode_error(value)}
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        if names := getattr(value, "_wire_members", None):
            self.world = value if "now_ms" in names else self.world
            return {name: self.encode(getattr(value, name)) for name in names}
        if dataclasses.is_dataclass(value):
            return self.encode(vars(value))
        if not callable(value):
            raise TypeError(f"a {type(value).__name__} cannot be sent to another process")
        self._function_count += 1
        self.functions[self._function_count] = value
        return {"$function": self._function_count}

    def decode_tag(self, value: dict[str, Any]) -> Any:
        """For `object_hook`. Raises `KeyError`, `TypeError` or `ValueError` for a broken tag."""
        if "$object" in value:
            if value["$object"] not in self._objects:
                self._objects[value["$object"]] = RemoteObject(self._request, value)
            return self._objects[value["$object"]]
        if "$error" in value:
            return decode_error(value["$error"])
        return untag_number(value) if "$number" in value else value
