"""Reading a journal as a stream of numbered entries, whatever kind of file holds it."""

import contextlib
import io
import sqlite3
import sys
from collections.abc import Generator
from pathlib import Path

from pytest_flowbudget._audit.envelope import Numbered, plain_entries
from pytest_flowbudget._audit.json_source import OnTornLine, json_values
from pytest_flowbudget._audit.sqlite_source import MAGIC, database_rows
from pytest_flowbudget._values.errors import InputError

STDIN = Path("-")


def name_of(path: Path) -> str:
    return "<stdin>" if path == STDIN else str(path)


def read_entries(
    path: Path, on_torn_line: OnTornLine | None = None
) -> Generator[Numbered, None, None]:
    """Each entry in our own form, with its line (in a database, its `seq`). Raises `InputError`."""
    name = name_of(path)
    try:
        with contextlib.nullcontext(sys.stdin.buffer) if path == STDIN else path.open("rb") as file:
            is_database = isinstance(file, io.BufferedReader) and file.peek().startswith(MAGIC)
            values = (
                database_rows(name, path, file)
                if is_database
                else json_values(name, file, on_torn_line)
            )
            with contextlib.closing(values):
                yield from plain_entries(values, name)
    except OSError as error:
        raise InputError(f"{name}: {error.strerror}") from None
    except sqlite3.Error as error:
        raise InputError(f"{name}: damaged database: {error}") from None
