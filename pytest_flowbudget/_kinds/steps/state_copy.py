"""The disk as a restart or a kill would leave it: a copy, at another path."""

import contextlib
import os
import shutil
from pathlib import Path

_MOST_TRIES = 20


def copy_state(source: Path, target: Path) -> Path:
    """Another thread may be writing, so the copy is made again until nothing changed during it."""
    for _ in range(_MOST_TRIES):
        shutil.rmtree(target, ignore_errors=True)
        before = _listing(source)
        shutil.copytree(source, target, symlinks=True, copy_function=_copy_if_file)
        if _listing(source) == before:
            break
    return target


def _listing(folder: Path) -> list[tuple[Path, int, int]]:
    listing = []
    for path in folder.rglob("*"):
        with contextlib.suppress(FileNotFoundError):
            status = path.lstat()
            listing.append((path, status.st_size, status.st_mtime_ns))
    return listing


def _copy_if_file(source: str, target: str) -> None:
    """A daemon's sockets do not outlive it, and its temporary files come and go."""
    if os.path.isfile(source):
        with contextlib.suppress(FileNotFoundError):
            shutil.copy2(source, target)
