"""How one snapshot of a flow's journal differs from another, in words."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from pytest_flowbudget._application.snapshots.tolerance import Tolerance
from pytest_flowbudget._values.entries import SPEND_FIELDS, in_units, is_amount, show_field
from pytest_flowbudget._values.text import counted, printable

_Steps = dict[str, dict[str, int]]
_MOST_CHANGES = 4


def describe_changes(
    old: list[dict[str, Any]], new: list[dict[str, Any]], tolerance: Tolerance
) -> Iterator[str]:
    changes = [*_step_changes(_steps(old), _steps(new), tolerance), *_ending_changes(old, new)]
    yield from changes[:1]
    yield _total_change(_steps(old), _steps(new))
    yield from changes[1:_MOST_CHANGES]
    if len(changes) > _MOST_CHANGES:
        yield f"and {counted(len(changes) - _MOST_CHANGES, 'more change')}"


def _steps(entries: list[dict[str, Any]]) -> _Steps:
    steps: _Steps = {}
    seen: Counter[str] = Counter()
    for entry in entries:
        if entry["type"] == "step.completed":
            name = printable(str(entry["id"]))
            seen[name] += 1
            spend = entry.get("spend") or {}
            steps[name if seen[name] == 1 else f"{name} (#{seen[name]})"] = {
                field: in_units(field, spend[field])
                for field in SPEND_FIELDS
                if is_amount(field, spend.get(field))
            }
    return steps


def _step_changes(old: _Steps, new: _Steps, tolerance: Tolerance) -> Iterator[str]:
    for name in old | new:
        if name not in new:
            yield f"step {name} no longer runs"
        elif name not in old:
            cost = show_field("dollars", new[name].get("dollars", 0))
            yield f"step {name} is new, and costs {cost}"
        elif not tolerance.accepts(old[name], new[name]):
            fields = [f for f in SPEND_FIELDS if old[name].get(f) != new[name].get(f)]
            moves = (_move(field, old[name].get(field), new[name].get(field)) for field in fields)
            yield f"step {name}: {', '.join(moves)}"
    if old.keys() == new.keys() and list(old) != list(new):
        yield "the steps run in another order"


def _move(field: str, old: int | None, new: int | None) -> str:
    before, after = ("none" if n is None else show_field(field, n) for n in (old, new))
    return f"{field} {before} -> {after}"


def _ending_changes(old: list[dict[str, Any]], new: list[dict[str, Any]]) -> Iterator[str]:
    before, after = (
        ", ".join(
            str(entry["completionReason"]) for entry in entries if "completionReason" in entry
        )
        for entries in (old, new)
    )
    if before != after:
        yield printable(f"the run ends in {after or 'nothing'}, not {before or 'nothing'}")


def _total_change(old: _Steps, new: _Steps) -> str:
    """In dollars, unless only another field moved."""
    for field in ("dollars", "tokens_input", "tokens_output", "wallclock_ms"):
        before, after = (sum(step.get(field, 0) for step in steps.values()) for steps in (old, new))
        if before != after:
            share = f", {(after - before) / before:+.0%}" if before else ""
            difference = ("+" if after > before else "-") + show_field(field, abs(after - before))
            return f"the run's total: {_move(field, before, after)} ({difference}{share})"
    return "the run's total is unchanged"
