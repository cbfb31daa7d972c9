"""JSON as the kit reads and writes it: strict, bounded, and with a spelling for NaN."""

import json
import math
import re
from pathlib import Path
from typing import Any, NoReturn

from pytest_flowbudget._values.errors import InputError

LARGEST_FILE = 4 * 2**20
DEEPEST_NESTING = 100
_LARGEST_EXACT_INTEGER = 2**53 - 1
_STRING = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"?', re.DOTALL)
_BRACKET = re.compile(r"[][{}]")
_NON_NUMBER = re.compile(rf"{_STRING.pattern}|(NaN|-?Infinity)", re.DOTALL)


class _NotANumber(ValueError):
    pass


def _refuse_constant(name: str) -> NoReturn:
    raise _NotANumber(name)


STRICT_DECODER = json.JSONDecoder(parse_constant=_refuse_constant)


def read_text(path: Path) -> str:
    """A small UTF-8 file, with or without a byte-order mark."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(LARGEST_FILE + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}:{line}: this is not UTF-8 text; save it as UTF-8") from None
    if len(text) > LARGEST_FILE:
        raise InputError(f"{path}: larger than the limit of {LARGEST_FILE // 2**20} MiB")
    return text


def parse_json(text: str, source: object, first_line: int = 1) -> Any:
    """Raises `InputError`, with the source and the line."""
    if is_too_deep(text):
        raise InputError(f"{source}:{first_line}: nested deeper than {DEEPEST_NESTING} levels")
    try:
        return STRICT_DECODER.decode(text)
    except ValueError as error:
        line, problem = describe_json_error(error, text)
        raise InputError(f"{source}:{first_line + line}: {problem}") from None


def describe_json_error(error: ValueError, text: str) -> tuple[int, str]:
    """How many lines into the text the error is, and what it is."""
    if isinstance(error, json.JSONDecodeError):
        line = text.count("\n", 0, min(error.pos, len(text.rstrip())))
        return line, f"broken JSON: {error.msg.removesuffix(' at')} at column {error.colno}"
    if isinstance(error, _NotANumber):
        place = next((match.start() for match in _NON_NUMBER.finditer(text) if match[1]), 0)
        return text.count("\n", 0, place), f"{error} is not a JSON number"
    return 0, "broken JSON: a number is too long"


def is_too_deep(text: str) -> bool:
    if text.count("{") + text.count("[") <= DEEPEST_NESTING:
        return False
    depth = 0
    for bracket in _BRACKET.finditer(_STRING.sub("", text)):
        depth += 1 if bracket[0] in "[{" else -1
        if depth > DEEPEST_NESTING:
            return True
    return False


def tag_number(value: Any) -> Any:
    """A number that JSON would lose becomes `{"$number": text}`. Anything else stays."""
    if isinstance(value, float) and not math.isfinite(value):
        return {"$number": json.dumps(value)}
    if isinstance(value, int) and abs(value) > _LARGEST_EXACT_INTEGER:
        return {"$number": str(value)}
    return value


def untag_number(value: Any) -> Any:
    """Raises `ValueError` if the tag holds no number."""
    if isinstance(value, dict) and value.keys() == {"$number"}:
        text = str(value["$number"])
        return float(text) if text in ("NaN", "Infinity", "-Infinity") else int(text)
    return value
