"""Leaving out the fields that syrupy's `exclude=props(...)` or `paths(...)` names."""

from typing import Any


def masked(value: Any, exclude: Any, path: tuple[tuple[str, type], ...] = ()) -> Any:
    if not exclude or not isinstance(value, dict):
        return value
    return {
        key: masked(inner, exclude, (*path, (key, type(inner))))
        for key, inner in value.items()
        if not exclude(prop=key, path=path)
    }
