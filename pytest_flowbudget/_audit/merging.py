"""Putting the entries of several journals in order of time, since a day spans files."""

import contextlib
import heapq
import itertools
import math
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from pytest_flowbudget._audit.entries import Numbered
from pytest_flowbudget._audit.sources import STDIN, name_of, read_entries

_Open = Callable[[Path], Iterator[Numbered]]


def stretches(paths: list[Path], open_journal: _Open) -> Iterator[tuple[str, Iterator[Numbered]]]:
    """Each file's entries stay in their own order. A file is opened only when its time comes.

    Each stretch must be used up before the next is asked for.
    """
    waiting: list[tuple[float, int, Path, list[Numbered], Iterator[Numbered] | None]] = [
        (_first_time(path) if len(paths) > 1 else 0, index, path, [], None)
        for index, path in enumerate(paths)
    ]
    heapq.heapify(waiting)
    while waiting:
        _, index, path, held, entries = heapq.heappop(waiting)
        entries = entries or open_journal(path)
        stretch = itertools.chain(held, entries)
        later: list[Numbered] = []
        yield name_of(path), _until(stretch, waiting[0][0], later) if waiting else stretch
        if later:
            heapq.heappush(waiting, (_time_of(later[0][1]), index, path, later, entries))


def _until(entries: Iterator[Numbered], at_ms: float, later: list[Numbered]) -> Iterator[Numbered]:
    for numbered in entries:
        if _time_of(numbered[1]) > at_ms:
            later.append(numbered)
            return
        yield numbered


def _time_of(entry: dict[str, Any]) -> float:
    at_ms = entry.get("at_ms")
    return at_ms if isinstance(at_ms, int | float) else -math.inf


def _first_time(path: Path) -> float:
    if path == STDIN or not path.is_file():  # A pipe can be read only once.
        return -math.inf
    with contextlib.closing(read_entries(path, lambda _: None)) as entries:
        return _time_of(next(entries)[1])
