"""Putting other people's text on a terminal."""

import reprlib

_BRIEF = reprlib.Repr()
_BRIEF.maxstring = _BRIEF.maxother = 100
_BRIEF.maxdict = 8
_LONGEST_MESSAGE = 1000


def printable(text: str) -> str:
    """One line, with control characters written as escapes."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def printable_lines(text: str) -> str:
    return "\n".join(printable(line) for line in text.split("\n"))


def shortened(text: str, most: int) -> str:
    """Cut at the end, since a message explains itself first."""
    return text if len(text) <= most else f"{text[:most]}... ({len(text) - most:,} more characters)"


def error_text(error: BaseException) -> str:
    """What an exception says, on one line."""
    return printable(shortened(str(error), _LONGEST_MESSAGE))


def brief(value: object) -> str:
    return printable(_BRIEF.repr(value))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def columns(rows: list[list[str]], left: int) -> list[str]:
    """Rows as aligned lines. The first `left` columns are flush left, the rest flush right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            cell.ljust(width) if index < left else cell.rjust(width)
            for index, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    ]
