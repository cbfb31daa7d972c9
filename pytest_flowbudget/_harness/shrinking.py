"""Making a failing case as small as it will go."""

import time
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

_Case = TypeVar("_Case")
_Candidate = TypeVar("_Candidate")

_MOST_TRIES = 400
_MOST_SECONDS = 10


def shrink(
    case: _Case,
    simpler: Callable[[_Case], Iterable[_Candidate]],
    still_failing: Callable[[_Candidate], _Case | None],
) -> _Case:
    """Take the first simpler candidate that still fails, until none does or patience ends."""
    deadline = time.monotonic() + _MOST_SECONDS
    tried: set[str] = set()
    candidates = iter(simpler(case))
    while (candidate := next(candidates, None)) is not None:
        if len(tried) > _MOST_TRIES or time.monotonic() > deadline:
            break
        if (key := repr(candidate)) not in tried:
            tried.add(key)
            if smaller := still_failing(candidate):
                case, candidates = smaller, iter(simpler(smaller))
    return case


def cuts(length: int) -> Iterator[range]:
    """Stretches to leave out of a sequence: halves first, single items last."""
    size = length // 2 or length
    while size:
        for start in reversed(range(0, length, size)):
            yield range(start, min(start + size, length))
        size //= 2
