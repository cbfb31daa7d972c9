"""Making a failing case as small as it will go."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

_Case = TypeVar("_Case")
_Candidate = TypeVar("_Candidate")

_MOST_TRIES = 400


def shrink(
    case: _Case,
    simpler: Callable[[_Case], Iterable[_Candidate]],
    still_failing: Callable[[_Candidate], _Case | None],
) -> _Case:
    """Take the first simpler candidate that still fails, until none does or the tries run out."""
    tried: set[str] = set()
    candidates = iter(simpler(case))
    while (candidate := next(candidates, None)) is not None:
        if len(tried) > _MOST_TRIES:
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
