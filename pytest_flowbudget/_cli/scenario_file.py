"""Reading a scenario file."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import jsonschema

from pytest_flowbudget._kinds import KINDS
from pytest_flowbudget._values.errors import InputError
from pytest_flowbudget._values.json_text import STRICT_DECODER, parse_json, read_text
from pytest_flowbudget._values.text import brief
from pytest_flowbudget.schemas import validate

_FORMAT = 3
_SEPARATOR = re.compile(r"[\s,:]*")


def read_scenario(path: Path) -> tuple[str, Any]:
    """The scenario's `kind`, and the scenario."""
    text = read_text(path)
    document = parse_json(text, path)
    version = document.get("version") if isinstance(document, dict) else None
    if isinstance(version, int) and version > _FORMAT:
        line = _line_of(text, ["version"])
        raise InputError(
            f"{path}:{line}: scenario format {version} needs a newer pytest-flowbudget"
        )
    try:
        validate("scenario", document)
        kind = next(kind for kind in KINDS if kind.scenario_kind == document["kind"])
        return kind.scenario_kind, kind.read_scenario(document)
    except jsonschema.ValidationError as error:
        problem = error.message.replace(repr(error.instance), brief(error.instance))
        line = _line_of(text, error.absolute_path)
        raise InputError(f"{path}:{line}: at {error.json_path}: {problem}") from None
    except (ValueError, OverflowError) as error:
        quoted = re.search(r"'(.*?)'", str(error))
        line = text.count("\n", 0, max(text.rfind(json.dumps(quoted[1])), 0)) + 1 if quoted else 1
        raise InputError(f"{path}:{line}: {error}") from None


def _line_of(text: str, path: Iterable[str | int]) -> int:
    """Where the value at this path begins, in a text that is known to be valid JSON."""

    def skip(position: int) -> int:
        separator = _SEPARATOR.match(text, position)
        return separator.end() if separator else position

    position = skip(0)
    for part in path:
        position = skip(position + 1)
        for _ in range(part if isinstance(part, int) else 0):
            position = skip(STRICT_DECODER.raw_decode(text, position)[1])
        while isinstance(part, str):
            key, end = STRICT_DECODER.raw_decode(text, position)
            position = skip(end)
            if key == part:
                break
            position = skip(STRICT_DECODER.raw_decode(text, position)[1])
    return text.count("\n", 0, position) + 1
