"""Snapshot format 2: a line for each request, in an order that does not depend on their arrival.

The provider cannot tell requests that an application sends together from ones that it sends in
turn, since a quick reply ends one before the next arrives. So no order is ever compared.
"""

import json
from collections import deque
from collections.abc import Iterable, Mapping
from typing import Any

from pytest_flowbudget._pytest.request_journal import is_request
from pytest_flowbudget._pytest.tolerance import Tolerance

Line = dict[str, Any]


def lines_of(journal: Iterable[Mapping[str, Any]]) -> list[Line]:
    return [
        {
            "model": entry["model"],
            **({"status": "failed"} if entry["status"] == "failed" else {}),
            "spend": {key: value for key, value in entry["spend"].items() if key != "wallclock_ms"},
        }
        for entry in journal
        if is_request(entry)
    ]


def figure(line: Line, name: str) -> Any:
    """Zero for one that is left out, or that the test masks."""
    return line.get("spend", {}).get(name, 0)


def rank(line: Line) -> tuple[int, str]:
    """Smallest input first, which is the order of a conversation."""
    return figure(line, "tokens_input"), json.dumps(line)


def all_paired(old: list[Line], new: list[Line], tolerance: Tolerance) -> bool:
    """Whether each recorded request can have a new one of its own that is within the tolerance."""
    if len(old) != len(new):
        return False
    pairs = {n: n for n in range(len(old)) if tolerance.accepts(old[n], new[n])}
    unpaired = [n for n in range(len(old)) if n not in pairs]
    return all(_add_pair(n, pairs, old, new, tolerance) for n in unpaired)


def _add_pair(
    first: int, pairs: dict[int, int], old: list[Line], new: list[Line], tolerance: Tolerance
) -> bool:
    """One augmenting path of a bipartite matching. `pairs` goes from new lines to old ones."""
    unseen = set(range(len(new)))
    paths: deque[tuple[int, dict[int, int]]] = deque([(first, {})])
    while paths:
        seeker, moves = paths.popleft()
        for candidate in [n for n in unseen if tolerance.accepts(old[seeker], new[n])]:
            if candidate not in pairs:
                pairs |= moves | {candidate: seeker}
                return True
            unseen.remove(candidate)
            paths.append((pairs[candidate], moves | {candidate: seeker}))
    return False
