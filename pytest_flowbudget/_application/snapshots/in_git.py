"""The snapshots of requests in a git working tree, and at a ref."""

import io
import os
import re
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from pytest_flowbudget._application.snapshots.lines import Snapshot, is_of_requests, read_snapshot
from pytest_flowbudget._values.errors import InputError
from pytest_flowbudget._values.text import brief

_AMBER_ENTRY = re.compile(r"^# name: (.*?)\s*\n(.*?)(?=^# ---|^# name: |\Z)", re.M | re.S)
_CONFLICT = re.compile(r"^(<{7}|>{7}) ", re.M)
_SHALLOW = "A shallow clone lacks it until it is fetched; in GitHub Actions, set fetch-depth: 0"


def before_and_after(
    ref: str, paths: Sequence[Path]
) -> tuple[dict[str, Snapshot], dict[str, Snapshot]]:
    """Each by its test's name. Raises `InputError`."""
    _git("rev-parse", "--git-dir")
    try:
        commit = _git("rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}").decode()
    except InputError:
        raise InputError(f"git does not know the ref {brief(ref)}. {_SHALLOW}") from None
    places = [_snapshots_place(path) for path in paths]
    for path, place in zip(paths, places, strict=True):
        if not os.path.exists(place) and not _git("ls-tree", commit.strip(), "--", place):
            raise InputError(f"{path}: there are no snapshots there, here or at {ref}")
    return dict(_at_commit(commit.strip(), ref, places)), dict(_in_working_tree(places))


def _snapshots_place(path: Path) -> str:
    is_a_test = path.suffix == ".py"
    return str(path.parent / "__snapshots__" / f"{path.stem}.ambr" if is_a_test else path)


def _in_working_tree(places: list[str]) -> Iterator[tuple[str, Snapshot]]:
    listing = _git("ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", *places)
    for name in dict.fromkeys(os.fsdecode(listing).split("\0")):
        if name.endswith(".ambr") and os.path.isfile(name):
            yield from _read(name, Path(name).read_bytes(), name)


def _at_commit(commit: str, ref: str, places: list[str]) -> Iterator[tuple[str, Snapshot]]:
    rows = os.fsdecode(_git("ls-tree", "-r", "-z", commit, "--", *places)).split("\0")
    files = [row.split("\t", 1) for row in rows if row.endswith(".ambr")]
    wanted = "".join(f"{facts.split()[2]}\n" for facts, _ in files)
    blobs = io.BytesIO(_git("cat-file", "--batch", stdin=wanted.encode()))
    for _, name in files:
        size = int(blobs.readline().split()[2])
        yield from _read(name, blobs.read(size + 1), f"{ref}:{name}")


def _read(file: str, content: bytes, shown_as: str) -> Iterator[tuple[str, Snapshot]]:
    text = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig", errors="replace").read()
    path = PurePosixPath(file)

    def mistake(at: int, what: object) -> InputError:
        return InputError(f"{shown_as}:{text.count(chr(10), 0, at) + 1}: {what}")

    if conflict := _CONFLICT.search(text):
        raise mistake(conflict.start(), "a merge conflict is not resolved")
    for entry in _AMBER_ENTRY.finditer(text):
        if is_of_requests(entry[2]):
            try:
                yield f"{path.parent.parent / path.stem}.py::{entry[1]}", read_snapshot(entry[2])
            except ValueError as error:
                raise mistake(entry.start(), f"the snapshot cannot be read: {error}") from None


def _git(*arguments: str, stdin: bytes = b"") -> bytes:
    try:
        done = subprocess.run(
            ["git", "--literal-pathspecs", *arguments], input=stdin, capture_output=True
        )
    except OSError as error:
        raise InputError(f"git cannot be run: {error.strerror}") from None
    if done.returncode:
        raise InputError(f"git: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout
