"""The JSON schemas (draft 2020-12) of everything that the kit reads or writes."""

import functools
import json
import math
from pathlib import Path
from typing import Any

import jsonschema
from referencing import Registry
from referencing.jsonschema import DRAFT202012

__all__ = ["load", "validate"]

_FOLDER = Path(__file__).parent / "v1"
_SUFFIX = ".schema.json"


def load(name: str) -> dict[str, Any]:
    """A schema by name: spend, refusal, header, journal-entry, scenario, report, diff, protocol."""
    if name not in _names():
        raise KeyError(f"no schema is named {name!r}; there are {', '.join(_names())}")
    schema: dict[str, Any] = json.loads((_FOLDER / f"{name}{_SUFFIX}").read_bytes())
    return schema


def validate(name: str, value: object) -> None:
    """Raise `jsonschema.ValidationError` unless the value fits. NaN and infinities never do."""
    if error := jsonschema.exceptions.best_match(_validator(name).iter_errors(value)):
        raise error


def _names() -> list[str]:
    return sorted(path.name.removesuffix(_SUFFIX) for path in _FOLDER.glob(f"*{_SUFFIX}"))


def _is_json_number(_: object, value: object) -> bool:
    if isinstance(value, float):
        return math.isfinite(value)
    return isinstance(value, int) and not isinstance(value, bool)


@functools.cache
def _validator(name: str) -> Any:
    draft = jsonschema.Draft202012Validator
    strict = jsonschema.validators.extend(  # type: ignore[no-untyped-call]
        draft, type_checker=draft.TYPE_CHECKER.redefine("number", _is_json_number)
    )
    documents = {other: load(other) for other in _names()}
    for document in documents.values():
        del document["$schema"]  # Or a reference to it would go back to the lenient validator.
    siblings = [
        (f"{other}{_SUFFIX}", DRAFT202012.create_resource(documents[other])) for other in documents
    ]
    return strict(documents.get(name) or load(name), registry=Registry().with_resources(siblings))
