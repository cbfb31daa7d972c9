"""How an application's requests differ from those of its snapshot, in words."""

import json
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import NamedTuple

from pytest_flowbudget._pytest.request_snapshots import Line, figure
from pytest_flowbudget._pytest.tolerance import Tolerance
from pytest_flowbudget._values.text import counted, printable

_MOST_CHANGES = 3  # pytest cuts an explanation after eight lines.
_TOKENS = {
    "tokens_input": "input tokens",
    "tokens_output": "output",
    "tokens_cache_read": "cache read",
    "tokens_cache_write": "cache write",
}
# What shows that a request is a recorded one, surest first. Its output is the script's, and so
# stays as it was when the application changes.
_LIKENESSES: tuple[Callable[[Line], Hashable], ...] = (
    json.dumps,
    lambda line: (line.get("model"), figure(line, "tokens_output")),
    lambda line: figure(line, "tokens_output"),
    lambda line: line.get("model"),
    lambda line: None,
)


class _Change(NamedTuple):
    """A new request has no `old`, and one that is gone no `new`."""

    old: Line
    new: Line
    number: int = 0

    @property
    def extra_dollars(self) -> float:
        return float(figure(self.new, "dollars") - figure(self.old, "dollars"))


def describe_request_changes(
    old: list[Line], new: list[Line], arrivals: Sequence[int], tolerance: Tolerance
) -> Iterator[str]:
    """`arrivals` has the number of each line of `new`."""
    changes = [c for c in _paired(old, new, arrivals) if not tolerance.accepts(c.old, c.new)]
    changes.sort(key=lambda change: (bool(change.old and change.new), -abs(change.extra_dollars)))
    if extra := len(new) - len(old):
        requests = "one request" if abs(extra) == 1 else counted(abs(extra), "request")
        yield f"{requests} {'more' if extra > 0 else 'fewer'}: {len(old)} -> {len(new)}"
    yield from map(_describe, sorted(changes[:_MOST_CHANGES], key=lambda change: change.number))
    if len(changes) > _MOST_CHANGES:
        yield f"and {counted(len(changes) - _MOST_CHANGES, 'more change')}"
    yield _total(*(sum(figure(line, "dollars") for line in lines) for lines in (old, new)))


def _paired(old: list[Line], new: list[Line], arrivals: Sequence[int]) -> Iterator[_Change]:
    old_left, new_left = dict(enumerate(old)), dict(enumerate(new))
    for likeness in _LIKENESSES:
        alike: defaultdict[Hashable, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
        for side, lines in enumerate((old_left, new_left)):
            for index, line in lines.items():
                alike[likeness(line)][side].append(index)
        for before, after in alike.values():
            _drop_farthest(before, old, [new[n] for n in after])
            _drop_farthest(after, new, [old[n] for n in before])
            for was, now in zip(before, after, strict=True):
                yield _Change(old_left.pop(was), new_left.pop(now), arrivals[now])
    yield from (_Change(line, {}) for line in old_left.values())
    yield from (_Change({}, line, arrivals[now]) for now, line in new_left.items())


def _drop_farthest(indexes: list[int], lines: list[Line], others: list[Line]) -> None:
    """Leaves as many as there are `others`: those whose input is nearest to one of theirs."""
    if len(indexes) > len(others):
        sizes = {figure(line, "tokens_input") for line in others} or {0}
        indexes.sort(key=lambda n: min(abs(figure(lines[n], "tokens_input") - s) for s in sizes))
        indexes[:] = sorted(indexes[: len(others)])


def _describe(change: _Change) -> str:
    old, new, number = change
    if not new:
        return f"no longer sent: {_facts(old, old)}"
    if not old:
        return f"request {number} is new: {_facts(new, new)}"
    is_repriced = old.get("model") == new.get("model") and all(
        figure(old, name) == figure(new, name) for name in _TOKENS
    )
    note = " (its price has changed)" if is_repriced and change.extra_dollars else ""
    return f"request {number}: {_facts(old, new)}{note}"


def _facts(old: Line, new: Line) -> str:
    """Each fact once if it is the same in both, and otherwise before and after."""
    shown = [n for n in _TOKENS if "cache" not in n or figure(old, n) or figure(new, n)]
    return ", ".join(
        [
            _move(_model(old), _model(new)),
            *(f"{_TOKENS[n]} {_move(f'{figure(old, n):,}', f'{figure(new, n):,}')}" for n in shown),
            _move(_dollars(figure(old, "dollars")), _dollars(figure(new, "dollars"))),
        ]
    )


def _model(line: Line) -> str:
    return printable(str(line.get("model", "any model"))) + " (failed)" * ("status" in line)


def _move(old: str, new: str) -> str:
    return old if old == new else f"{old} -> {new}"


def _dollars(amount: float, smallest: float | None = None) -> str:
    """With the digits that show `smallest`, which is by default the amount itself."""
    return f"${amount:,.{9 if 0 < (smallest or amount) < 1e-6 else 6}f}"


def _total(old: float, new: float) -> str:
    extra = round(new - old, 12)
    if not extra:
        return f"total: {_dollars(old)}, unchanged"
    share = f", {extra / old:+.{0 if abs(extra / old) >= 0.1 else 1}%}" if old else ""
    difference = ("+" if extra > 0 else "-") + _dollars(abs(extra))
    before, after = (_dollars(total, min(total, abs(extra))) for total in (old, new))
    return f"total: {before} -> {after} ({difference}{share})"
