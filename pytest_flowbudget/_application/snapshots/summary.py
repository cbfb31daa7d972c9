"""What a change does to the cost of each test, and to their total."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from pytest_flowbudget._application.snapshots.comparison import Change, compare, model_of
from pytest_flowbudget._application.snapshots.explanation import (
    PART_NAMES,
    dearest_first,
    has_lost_cache,
    option_moves,
)
from pytest_flowbudget._application.snapshots.lines import Snapshot, as_in_format_2, figure
from pytest_flowbudget._application.snapshots.tolerance import Tolerance

_MOST_CAUSES = 3
# A part that is less than this fraction of the largest move is not worth the reader's attention.
_SMALLEST_PART = 0.1
_ABSENT = Snapshot([])


class Cost(NamedTuple):
    before: float
    after: float

    @property
    def rise(self) -> float:
        return round(self.after - self.before, 12)


class DiffRow(NamedTuple):
    test: str
    # "changed", "added", "removed" or "same".
    status: str
    run: Cost
    month: Cost | None
    cause: str


class Summary(NamedTuple):
    """`rows` has every test, dearest change first."""

    rows: list[DiffRow]

    @property
    def changed(self) -> list[DiffRow]:
        return [row for row in self.rows if row.status != "same"]

    @property
    def run(self) -> Cost:
        return total([row.run for row in self.rows])

    @property
    def month(self) -> Cost | None:
        months = [row.month for row in self.rows if row.month]
        return total(months) if months else None


def summarize(before: Mapping[str, Snapshot], after: Mapping[str, Snapshot]) -> Summary:
    names = sorted(before.keys() | after.keys())
    rows = [_row(name, before.get(name, _ABSENT), after.get(name, _ABSENT)) for name in names]
    return Summary(sorted(rows, key=lambda r: (-r.month.rise if r.month else 0, -r.run.rise)))


def total(costs: list[Cost]) -> Cost:
    return Cost(*(round(sum(cost[side] for cost in costs), 12) for side in (0, 1)))


def _row(name: str, old: Snapshot, new: Snapshot) -> DiffRow:
    month = None
    if either := new.per_month or old.per_month:
        # Saying for the first time how often it runs is no rise.
        month = Cost(*(round(each.dollars * (each.per_month or either), 6) for each in (old, new)))
    if old is _ABSENT:
        status, cause = "added", "new test"
    elif new is _ABSENT:
        status, cause = "removed", "test removed"
    else:
        cause = ", ".join(list(dict.fromkeys(_causes(old, new)))[:_MOST_CAUSES])
        status = "changed" if cause else "same"
    return DiffRow(name, status, Cost(old.dollars, new.dollars), month, cause)


def _causes(old: Snapshot, new: Snapshot) -> Iterator[str]:
    if old == new:
        return
    lines = [each.lines for each in (old, new)]
    if old.format != new.format:
        lines = [list(map(as_in_format_2, side)) for side in lines]
    changes = dearest_first(compare(lines[0], lines[1], Tolerance()))
    if extra := len(new.lines) - len(old.lines):
        yield f"{extra:+,} request{'' if abs(extra) == 1 else 's'}"
    if old.per_month and new.per_month and old.per_month != new.per_month:
        yield f"runs a month {old.per_month:,} -> {new.per_month:,}"
    if changes and old.format != new.format:
        yield "new estimate"
    pairs = [change for change in changes if change.old and change.new]
    named = [cause for change in pairs for cause in _named_causes(change)]
    moved = list(_token_moves(pairs))
    yield from named
    yield from moved
    if changes and not (extra or named or moved):
        yield "price" if pairs else "other requests"


def _named_causes(change: Change) -> Iterator[str]:
    old, new = change
    if model_of(old) != model_of(new):
        yield f"{old.get('model')} -> {new.get('model')}"
    yield from option_moves(change)
    if has_lost_cache(change):
        yield f"cache lost in {new['caller']}()" if "caller" in new else "cache lost"
    elif has_lost_cache(Change(new, old)):
        yield "cache used"


def _token_moves(pairs: list[Change]) -> Iterator[str]:
    moves: Counter[str] = Counter()
    for old, new in pairs:
        moves["output"] += figure(new, "tokens_output") - figure(old, "tokens_output")
        unexplained = figure(new, "tokens_input") - figure(old, "tokens_input")
        for part, name in PART_NAMES.items():
            move = new.get("input", {}).get(part, 0) - old.get("input", {}).get(part, 0)
            moves[name] += move
            unexplained -= move
        moves["input"] += unexplained
    largest = max(map(abs, moves.values()), default=0)
    for name, move in sorted(moves.items(), key=lambda each: -abs(each[1])):
        if abs(move) > largest * _SMALLEST_PART:
            yield f"{name} {move:+,} tokens"
