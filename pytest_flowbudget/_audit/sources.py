"""Finding journals, and reading each as numbered entries, whatever kind of file holds it."""

import contextlib
import io
import re
import shutil
import sqlite3
import sys
import tempfile
from collections.abc import Generator, Iterator
from pathlib import Path

from pytest_flowbudget._audit.entries import KNOWN_TYPES, NotAJournal, Numbered, plain_entries
from pytest_flowbudget._audit.json_source import OnTornLine, json_values
from pytest_flowbudget._audit.sqlite_source import MAGIC, database_rows, is_database
from pytest_flowbudget._values.errors import InputError

STDIN = Path("-")
# What SQLite and the reference engine keep beside a journal.
_SIDE_FILE = re.compile(r"(.+)-(wal|shm|journal|hold-[0-9]+)", re.DOTALL)
_JOURNAL_SUFFIXES = (".jsonl", ".ndjson", ".sqlite3", ".sqlite", ".db")


def name_of(path: Path) -> str:
    return "<stdin>" if path == STDIN else str(path)


def find_journals(paths: list[Path]) -> tuple[list[Path], list[Path]]:
    """Each journal once; and the files in the given folders that are no journals."""
    journals, others = [], []
    for path in paths:
        if path == STDIN or not path.is_dir():
            journals += [] if _is_side_file(path, paths) else [path]
            continue
        try:
            files = {each for folder in (path, path / "runs") for each in _files_in(folder)}
        except OSError as error:
            raise InputError(f"{error.filename}: {error.strerror}") from None
        found = {
            each: _is_journal(each) for each in sorted(files) if not _is_side_file(each, files)
        }
        if not any(found.values()):
            raise InputError(f"{path}: there is no journal in this folder, or in runs/ under it")
        journals += [each for each in found if found[each]]
        others += [each for each in found if not found[each]]
    return list({path.resolve(): path for path in journals}.values()), others


def _files_in(folder: Path) -> Iterator[Path]:
    return filter(Path.is_file, folder.iterdir() if folder.is_dir() else ())


def _is_side_file(path: Path, among: list[Path] | set[Path]) -> bool:
    match = _SIDE_FILE.fullmatch(str(path))
    return match is not None and Path(match[1]) in among


def _is_journal(path: Path) -> bool:
    try:
        with contextlib.closing(read_entries(path, lambda _: None)) as entries:
            return any(entry["type"] in KNOWN_TYPES for _, entry in entries)
    except NotAJournal:
        return False
    except InputError:  # One that is named like a journal is a damaged one.
        return path.suffix in _JOURNAL_SUFFIXES


def read_entries(
    path: Path, on_torn_line: OnTornLine | None = None
) -> Generator[Numbered, None, None]:
    """Each entry in our own form, with its line (in a database, its `seq`). Raises `InputError`."""
    name = name_of(path)
    try:
        with contextlib.ExitStack() as stack:
            values = _values(name, path, on_torn_line, stack)
            yield from plain_entries(stack.enter_context(contextlib.closing(values)), name)
    except OSError as error:
        raise InputError(f"{name}: {error.strerror}") from None
    except sqlite3.Error as error:
        if getattr(error, "sqlite_errorname", "").startswith(
            ("SQLITE_CANTOPEN", "SQLITE_READONLY")
        ):
            problem = f"{error}; SQLite must write beside it, so copy its folder to where it may"
            raise InputError(f"{name}: {problem}") from None
        raise InputError(f"{name}: damaged database: {error}") from None


def _values(
    name: str, path: Path, on_torn_line: OnTornLine | None, stack: contextlib.ExitStack
) -> Generator[Numbered, None, None]:
    if path != STDIN and path.is_file() and is_database(path):
        return database_rows(name, path)
    file = sys.stdin.buffer if path == STDIN else stack.enter_context(path.open("rb"))
    if not isinstance(file, io.BufferedReader) or not file.peek().startswith(MAGIC):
        return json_values(name, file, on_torn_line)
    # A database in a pipe.
    copy = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="flowbudget-")), "journal")
    with copy.open("wb") as target:
        shutil.copyfileobj(file, target)
    return database_rows(name, copy)
