"""How an application's requests differ from those of its snapshot, in words."""

from collections.abc import Hashable, Iterator
from typing import Any, Protocol

from pytest_flowbudget._application.snapshots.comparison import Change, model_of
from pytest_flowbudget._application.snapshots.lines import FORMAT, Line, Snapshot, figure
from pytest_flowbudget._values.text import counted, printable

PART_NAMES = {"system": "system prompt", "tools": "tools", "messages": "messages", "files": "files"}
_MOST_CHANGES = 5
_TOKENS = {
    "tokens_input": "input tokens",
    "tokens_output": "output",
    "tokens_cache_read": "cache read",
    "tokens_cache_write": "cache write",
}
_FORMAT_2 = (
    "This snapshot is from an earlier release, and the estimate has changed since. "
    "If your code has not, run pytest --snapshot-update."
)


class ThisRun(Protocol):
    """What the test's own run knows of each new line, and no snapshot holds."""

    def name_of(self, line: Line) -> str: ...
    def excerpt_of(self, line: Line) -> str: ...
    def why_uncached(self, line: Line) -> str | None: ...


def explain(old: Snapshot, new: Snapshot, changes: list[Change], run: ThisRun) -> Iterator[str]:
    yield _total(old, new)
    if old.format < FORMAT:
        yield _FORMAT_2
    elif old.per_month != new.per_month:
        yield f"per_month: {_move(_setting(old.per_month), _setting(new.per_month))}"
    if extra := len(new.lines) - len(old.lines):
        requests = "one request" if abs(extra) == 1 else counted(abs(extra), "request")
        yield f"{requests} {'more' if extra > 0 else 'fewer'}: {len(old.lines)} -> {len(new.lines)}"
    arrivals = {id(line): number for number, line in enumerate(new.lines)}
    alike: dict[Hashable, list[Change]] = {}
    for change in dearest_first(changes):
        alike.setdefault(_kind_of(change), []).append(change)
    groups = list(alike.values())
    for group in groups[:_MOST_CHANGES]:
        first = min(group, key=lambda each: arrivals.get(id(each.new), 0))
        yield _describe(first, run)
        if has_lost_cache(first) and (why := run.why_uncached(first.new)):
            yield f"  {why}"
        if group[1:]:
            extra_dollars = _signed(sum(each.extra_dollars for each in group))
            yield f"  and {len(group) - 1:,} more like it; {extra_dollars} in all"
    if others := sum(map(len, groups[_MOST_CHANGES:])):
        yield f"and {counted(others, 'more change')}"


def _kind_of(change: Change) -> Hashable:
    """Changes of one kind have one cause, and are told once."""
    old, new = (line.get("input", {}) for line in change)
    parts = tuple(part for part in PART_NAMES if old.get(part) != new.get(part))
    who = tuple((_model(line), str(line.get("caller"))) for line in change if line)
    return who, bool(change.old), parts, str(change.options), has_lost_cache(change)


def dearest_first(changes: list[Change]) -> list[Change]:
    """Those whose cost is not known, or not made up by any other, come before the rest."""
    return sorted(
        changes,
        key=lambda each: (
            bool(each.old and each.new and not each.options),
            -abs(each.extra_dollars),
        ),
    )


def has_lost_cache(change: Change) -> bool:
    """Less is read, and not because less is sent."""
    fewer_read, fewer_sent = (
        figure(change.old, name) - figure(change.new, name)
        for name in ("tokens_cache_read", "tokens_input")
    )
    return bool(change.new and fewer_read > max(fewer_sent, 0) and change.extra_dollars > 0)


def option_moves(change: Change) -> Iterator[str]:
    for name, (old, new) in change.options.items():
        yield printable(f"{name} {_setting(old)} -> {_setting(new)}")


def dollars(amount: float, smallest: float | None = None) -> str:
    """With the digits that show `smallest`, which is by default the amount itself."""
    return f"${amount:,.{9 if 0 < (smallest or amount) < 1e-6 else 6}f}"


def percent(old: float, new: float) -> str:
    fraction = (new - old) / old
    return f"{fraction:+,.{0 if abs(fraction) >= 0.1 else 1}%}"


def _describe(change: Change, run: ThisRun) -> str:
    old, new = change
    if not new:
        caller = printable(f" by {old['caller']}") if "caller" in old else ""
        return f"no longer sent{caller}: {_facts(old, old)}"
    if not old:
        return f"{run.name_of(new)} is new: {_facts(new, new)}{run.excerpt_of(new)}"
    has_same_tokens = all(figure(old, name) == figure(new, name) for name in _TOKENS)
    if change.options:
        facts = ", ".join([*option_moves(change), _facts(old, new)])
        unpriced = "" if change.extra_dollars else " (what a real model then spends is not known)"
        return f"{run.name_of(new)}: {facts}{unpriced}"
    is_repriced = has_same_tokens and model_of(old) == model_of(new)
    return (
        f"{run.name_of(new)}: {_facts(old, new)}{' (its price has changed)' if is_repriced else ''}"
    )


def _facts(old: Line, new: Line) -> str:
    """Each fact once if it is the same in both, and otherwise before and after."""
    facts = [_move(_model(old), _model(new))]
    for name, label in _TOKENS.items():
        before, after = figure(old, name), figure(new, name)
        if "cache" not in name or before != after:
            parts = _changed_parts(old, new) if name == "tokens_input" else ""
            facts.append(f"{label} {_move(f'{before:,}', f'{after:,}')}{parts}")
    return ", ".join([*facts, _move(*(dollars(figure(line, "dollars")) for line in (old, new)))])


def _changed_parts(old: Line, new: Line) -> str:
    if "input" not in old or "input" not in new:
        return ""
    sizes = {
        name: (old["input"].get(p, 0), new["input"].get(p, 0)) for p, name in PART_NAMES.items()
    }
    moves = [
        f"{name} {after - before:+,}" for name, (before, after) in sizes.items() if before != after
    ]
    return f" ({', '.join(moves)})" if moves else ""


def _model(line: Line) -> str:
    name = printable(str(line.get("model", "any model")))
    return f"{name} (failed)" if "status" in line else name


def _setting(value: Any) -> str:
    if value is None or isinstance(value, bool):
        return {None: "unset", True: "on", False: "off"}[value]
    return f"{value:,}" if isinstance(value, int) else str(value)[:60]


def _signed(amount: float) -> str:
    return ("-" if amount < 0 else "+") + dollars(abs(amount))


def _move(old: str, new: str) -> str:
    return old if old == new else f"{old} -> {new}"


def _total(old: Snapshot, new: Snapshot) -> str:
    extra = round(new.dollars - old.dollars, 12)
    if not extra:
        return f"total: {dollars(old.dollars)}, unchanged"
    change = _signed(extra)
    if old.dollars:
        change += f", {percent(old.dollars, new.dollars)}"
    before, after = (dollars(each.dollars, min(each.dollars, abs(extra))) for each in (old, new))
    if not new.per_month:
        return f"total: {before} -> {after} ({change})"
    months = _move(*(f"${each.dollars * new.per_month:,.2f}" for each in (old, new)))
    return f"total: {before} -> {after} ({change}); a month: {months}"
