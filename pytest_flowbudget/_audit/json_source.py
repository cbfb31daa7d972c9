"""Journals as text: JSON Lines, or one JSON array."""

import io
from collections.abc import Callable, Generator, Iterator
from typing import Any, BinaryIO, TextIO

from pytest_flowbudget._audit.entries import Numbered
from pytest_flowbudget._values.errors import InputError
from pytest_flowbudget._values.json_text import (
    DEEPEST_NESTING,
    STRICT_DECODER,
    describe_json_error,
    is_too_deep,
    parse_json,
)

LONGEST_LINE = 4 * 2**20
# Small, since many files may be open together.
_CHUNK = 2**14

# Told the number of a last line that was cut short.
OnTornLine = Callable[[int], None]


def json_values(
    name: str, file: BinaryIO, on_torn_line: OnTornLine | None
) -> Generator[Numbered, None, None]:
    # Not strict: a crash can cut a line in the middle of a character.
    text = io.TextIOWrapper(file, "utf-8-sig", "surrogateescape")
    try:
        start = text.read(_CHUNK)
        if "\0" in start[:10]:
            raise InputError(
                f"{name}:1: this is not UTF-8 text; decompress it, or save it as UTF-8"
            )
        if start.lstrip().startswith("["):
            yield from _array_items(name, start, text)
        else:
            yield from _json_lines(name, start, text, on_torn_line)
    finally:
        text.detach()


def _json_lines(
    name: str, chunk: str, text: TextIO, on_torn_line: OnTornLine | None
) -> Iterator[Numbered]:
    done = 0
    while chunk:
        *lines, rest = (chunk + text.readline(LONGEST_LINE + 1)).split("\n")
        if values := _all_at_once(lines):
            yield from enumerate(values, done + 1)
        else:
            numbered = enumerate(lines, done + 1)
            yield from ((n, parse_line(name, n, line)) for n, line in numbered if line.strip())
        done += len(lines)
        if len(rest) > LONGEST_LINE:
            raise _too_long(name, done + 1)
        if rest.strip():
            if on_torn_line and done and _is_cut_short(rest):
                on_torn_line(done + 1)
            else:
                yield done + 1, parse_line(name, done + 1, rest)
            return  # If a writer is still at this line, what it adds is no line of its own.
        chunk = text.read(_CHUNK)


def _all_at_once(lines: list[str]) -> list[Any]:
    """The quick way. It gives nothing if any line is blank or wrong."""
    for line in lines:
        if len(line) > 2 * DEEPEST_NESTING and (len(line) > LONGEST_LINE or is_too_deep(line)):
            return []
    try:
        values: list[Any] = STRICT_DECODER.decode("[" + ",\n".join(lines) + "]")
    except (ValueError, RecursionError):
        return []
    return values if len(values) == len(lines) else []


def parse_line(name: str, number: int, line: str) -> Any:
    if len(line) > LONGEST_LINE:
        raise _too_long(name, number)
    if line.strip() == "{":
        raise InputError(
            f"{name}:{number}: an object is spread over several lines. "
            "A journal has a whole entry on each line, or is one array."
        )
    return parse_json(line.strip().removeprefix("\ufeff"), name, number)


def _too_long(name: str, number: int) -> InputError:
    return InputError(f"{name}:{number}: longer than the limit of {LONGEST_LINE // 2**20} MiB")


def _is_cut_short(line: str) -> bool:
    """Whether a writer may have died in it: an object that is never closed."""
    if is_too_deep(line) or not line.lstrip().startswith("{"):
        return False
    try:
        STRICT_DECODER.raw_decode(line.lstrip())
    except ValueError as error:
        position, tail = getattr(error, "pos", None), len(line.strip()) - len("false")
        return position is not None and (position >= tail or "Unterminated" in str(error))
    return False


def _array_items(name: str, buffer: str, text: TextIO) -> Iterator[Numbered]:
    position = buffer.index("[") + 1
    number, item_is_due = 1 + buffer.count("\n", 0, position), True
    while True:
        # Reading this far ahead, any item that is within the limit is whole in the buffer.
        buffer, position = buffer[position:] + (more := text.read(LONGEST_LINE)), 0
        last = len(buffer) - LONGEST_LINE if len(more) == LONGEST_LINE else len(buffer)
        while position <= last:
            mark = buffer[position : position + 1]
            if mark.isspace() or mark == "," and not item_is_due:
                number, position = number + (mark == "\n"), position + 1
                item_is_due = item_is_due or mark == ","
            elif mark == "]":
                if (buffer[position + 1 :] + text.read(_CHUNK)).strip():
                    raise InputError(f"{name}:{number}: broken JSON: text after the array")
                return
            elif not mark or not item_is_due:
                raise InputError(f"{name}:{number}: broken JSON: expected , or ]")
            else:
                value, end = _array_item(name, number, buffer, position)
                yield number, value
                number, position, item_is_due = (
                    number + buffer.count("\n", position, end),
                    end,
                    False,
                )


def _array_item(name: str, number: int, buffer: str, position: int) -> tuple[Any, int]:
    try:
        value, end = STRICT_DECODER.raw_decode(buffer, position)
        if end - position > LONGEST_LINE:
            raise _too_long(name, number)
        if not is_too_deep(buffer[position:end]):
            return value, end
    except RecursionError:
        pass
    except ValueError as error:
        if getattr(error, "pos", 0) - position >= LONGEST_LINE:
            raise _too_long(name, number) from None
        line, problem = describe_json_error(error, buffer)
        line = max(line - buffer.count("\n", 0, position), 0)
        raise InputError(f"{name}:{number + line}: {problem}") from None
    raise InputError(f"{name}:{number}: nested deeper than {DEEPEST_NESTING} levels")
