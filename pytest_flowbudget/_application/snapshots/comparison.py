"""Which requests differ between two snapshots. The verdict and the message both come from this."""

import bisect
import json
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

from pytest_flowbudget._application.snapshots.lines import Line, figure
from pytest_flowbudget._application.snapshots.tolerance import Tolerance
from pytest_flowbudget._values.entries import is_number

# What pins an alias: a region, a date or a revision. If the price differs, the dollars show it.
_PIN = re.compile(
    r"^(us|eu|apac|jp|au|global)\.|([-@](\d{4}-?\d\d-?\d\d|\d{4}|00\d|latest)|(?<=-\d)-0)$"
)
_MILLION = 1_000_000


class Change(NamedTuple):
    """A new request has no `old`, and one that is gone no `new`."""

    old: Line
    new: Line

    @property
    def extra_dollars(self) -> float:
        return round(float(figure(self.new, "dollars") - figure(self.old, "dollars")), 12)

    @property
    def options(self) -> dict[str, tuple[Any, Any]]:
        """Those that differ."""
        old, new = (line.get("options", {}) for line in self)
        return {n: (old.get(n), new.get(n)) for n in old | new if old.get(n) != new.get(n)}


def compare(old: list[Line], new: list[Line], tolerance: Tolerance) -> list[Change]:
    """Empty if they match."""
    old_left, new_left = [], []
    for before, after in _grouped(old, new, _model):
        if not _cost_the_same(before, after, tolerance):
            old_left += before
            new_left += after
    return [each for each in _paired(old_left, new_left) if not _is_within(each, tolerance)]


def model_of(line: Line) -> str:
    return _PIN.sub("", str(line.get("model", "")))


def _model(line: Line) -> Hashable:
    return model_of(line), "status" in line


def _is_within(change: Change, tolerance: Tolerance) -> bool:
    old, new = change
    is_a_pair = bool(old and new) and _model(old) == _model(new)
    return is_a_pair and _cost_the_same([old], [new], tolerance)


def _cost_the_same(old: list[Line], new: list[Line], tolerance: Tolerance) -> bool:
    """For the requests to one model. A race decides which of them gets which reply, so each figure
    is compared on its own, and not as part of a line."""
    if len(old) != len(new):
        return False
    pairs = list(zip(*(sorted(side, key=_by_options) for side in (old, new)), strict=True))
    if not all(tolerance.accepts(a.get("options", {}), b.get("options", {})) for a, b in pairs):
        return False
    prices = (sorted(line.get("output_price", 0) for line in side) for side in (old, new))
    if not tolerance.accepts(*prices) or not _figures_agree(pairs, _output, tolerance):
        return False
    # An estimated input belongs to its request, and so to its options. A scripted one does not.
    groups = [pairs]
    if not any(map(_has_scripted_input, old + new)):
        groups = [list(group) for _, group in groupby(pairs, lambda pair: pair[0].get("options"))]
    return all(_inputs_agree(group, tolerance) for group in groups)


def _inputs_agree(pairs: list[tuple[Line, Line]], tolerance: Tolerance) -> bool:
    """Cached tokens count through their dollars: a few more may be written, of very many read."""
    one_token = max(_input_dollars(old) / max(_input(old), 1) for old, _ in pairs)
    return _figures_agree(pairs, _input, tolerance, slack_each=1) and _figures_agree(
        pairs, _input_dollars, tolerance, slack_each=one_token
    )


def _figures_agree(
    pairs: list[tuple[Line, Line]],
    read: Callable[[Line], float],
    tolerance: Tolerance,
    slack_each: float = 0,
) -> bool:
    """Each is within the tolerance, or some have only gained what others lost. That happens when
    replies that have changed places are sent back as part of the next requests."""
    old, new = (sorted(map(read, side)) for side in zip(*pairs, strict=True))
    moved = [(was, now) for was, now in zip(old, new, strict=True) if was != now]
    beyond = [(was, now) for was, now in moved if not tolerance.accepts(was, now)]
    beyond_before = round(sum(was for was, _ in beyond), 12)
    beyond_after = round(sum(now for _, now in beyond), 12)
    if tolerance.accepts(beyond_before, beyond_after):
        return True
    some_rose, some_fell = (
        any(now > was for was, now in moved),
        any(now < was for was, now in moved),
    )
    return some_rose and some_fell and abs(sum(new) - sum(old)) <= slack_each * len(moved) + 1e-12


def _input(line: Line) -> float:
    return float(figure(line, "tokens_input"))


def _output(line: Line) -> float:
    return float(figure(line, "tokens_output"))


def _input_dollars(line: Line) -> float:
    output = _output(line) * line.get("output_price", 0) / _MILLION
    return max(round(float(figure(line, "dollars") - output), 12), 0)


def _has_scripted_input(line: Line) -> bool:
    return bool(sum(line.get("input", {}).values()) != _input(line))


def _by_options(line: Line) -> tuple[object, ...]:
    options = sorted(line.get("options", {}).items())
    words = [(name, "" if is_number(value) else str(value)) for name, value in options]
    return words, [value for _, value in options if is_number(value)], _input(line)


# What shows that a request is a recorded one, surest first. Its output is the script's, and so
# stays as it was when the application changes.
_LIKENESSES: tuple[Callable[[Line], Hashable], ...] = (
    lambda line: json.dumps([_model(line), line.get("spend"), line.get("options")], default=repr),
    lambda line: (_model(line), str(line.get("caller")), _output(line)),
    lambda line: (str(line.get("caller")), _output(line)),
    lambda line: (_model(line), _output(line)),
    _model,
    lambda line: "status" in line,
)


def _paired(old: list[Line], new: list[Line]) -> Iterator[Change]:
    for likeness in _LIKENESSES:
        groups, old, new = list(_grouped(old, new, likeness)), [], []
        for before, after in groups:
            old += _take_farthest(before, after)
            new += _take_farthest(after, before)
            yield from map(Change, sorted(before, key=_in_turn), sorted(after, key=_in_turn))
    yield from (Change(line, {}) for line in old)
    yield from (Change({}, line) for line in new)


def _in_turn(line: Line) -> tuple[float, float]:
    """Of two of one size, the one that wrote the cache came before the one that read it."""
    return _input(line), figure(line, "tokens_cache_read")


def _take_farthest(lines: list[Line], others: list[Line]) -> list[Line]:
    """Leaves as many as there are `others`: those whose input is nearest to one of theirs."""
    sizes = sorted(map(_input, others))

    def distance(line: Line) -> float:
        place = bisect.bisect(sizes, _input(line))
        return min((abs(_input(line) - s) for s in sizes[max(place - 1, 0) : place + 1]), default=0)

    lines.sort(key=distance)
    taken, lines[len(others) :] = lines[len(others) :], []
    return taken


def _grouped(
    old: list[Line], new: list[Line], key: Callable[[Line], Hashable]
) -> Iterable[tuple[list[Line], list[Line]]]:
    groups: defaultdict[Hashable, tuple[list[Line], list[Line]]] = defaultdict(lambda: ([], []))
    for side, lines in enumerate((old, new)):
        for line in lines:
            groups[key(line)][side].append(line)
    return groups.values()
