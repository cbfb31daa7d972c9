"""A command line that a user typed."""

import os
import shlex

from pytest_flowbudget._values.errors import AdapterError


def split_command(line: str, source: str, example: str) -> list[str]:
    """Quotes group words, and nothing else is special: no shell ever sees this."""
    try:
        words = shlex.split(line.replace("\\", "\\\\") if os.name == "nt" else line)
    except ValueError as error:
        raise AdapterError(source, f"its command line cannot be split: {error}") from None
    if not words:
        raise AdapterError(source, f"its command line is empty; give a command, as in {example}")
    return words
