"""A failing scenario told as a table, and as points for a chart."""

import itertools
import json
from collections.abc import Iterator
from typing import Any

from pytest_flowbudget._kinds.steps.account import RunTotals
from pytest_flowbudget._kinds.steps.observation import Performed
from pytest_flowbudget._kinds.steps.runner import Case
from pytest_flowbudget._kinds.steps.scenario import Run
from pytest_flowbudget._rules.finding import Symptom
from pytest_flowbudget._values.amounts import show
from pytest_flowbudget._values.calendar import local_time
from pytest_flowbudget._values.headers import NO_HEADER
from pytest_flowbudget._values.prices import PriceTable
from pytest_flowbudget._values.text import columns, printable

_MOST_ROWS = 24


def story(case: Case) -> str:
    dimension, finding = _dimension(case), case.finding
    lines: list[str] = []
    step_width = 4
    for number, statement in enumerate(case.statements, 1):
        is_last = statement is case.statement
        shown = len(statement.costs)
        if is_last and finding.symptom in (Symptom.OVERRAN, Symptom.ADMITTED, Symptom.RETRIED):
            shown = finding.attempts
        lines.append(_heading(case, number, statement))
        rows = list(_rows(statement, shown, dimension, case.implementation.prices))
        step_width = max([4, *(len(row[0]) for row in rows)])
        lines += _table(rows, dimension)
        if statement.observation.killed:
            lines.append("killed during the next attempt")
        elif not is_last and not rows:
            lines.append("no step ran")
    where = f"{printable(finding.step):{step_width}}  " if finding.step else ""
    return "\n".join([*lines, where + finding.message])


def chart(case: Case) -> dict[str, Any] | None:
    """The failing run's total after each attempt. Stops are counted in attempts."""
    statement, dimension = case.statement, _dimension(case)
    limit, performed = case.run.limit, statement.observation.performed
    if not limit or dimension not in limit.amounts or not (performed or case.finding.run):
        return None
    totals = [span.least.of(dimension) for span in statement.totals]
    stopped = (
        len(performed) < len(case.run.plan()) or statement.observation.reason == "budget_exceeded"
    )
    return {
        "dimension": dimension,
        "limit": limit.amounts[dimension],
        "labels": ["start", *map(_label, performed)],
        "totals": totals,
        "should_stop": next((n for n in range(len(totals)) if statement.must_stop(n)), None),
        "did_stop": len(performed) if stopped else None,
    }


def _dimension(case: Case) -> str:
    """The one that the finding is about, or else the one nearest its limit."""
    finding, margins = case.finding, case.margins
    if finding.dimension or finding.part == "wallclock_ms":
        return finding.dimension or "wallclock"
    return max(margins, key=lambda dimension: margins[dimension] >= 0, default="dollars")


def _heading(case: Case, number: int, statement: RunTotals) -> str:
    run, scenario = statement.observation.run, case.scenario
    parts = [_budget(run)]
    if len({other.name for other in scenario.runs}) > 1:
        parts.append(f"flow {run.name!r}")
    if unpriced := scenario.unpriced_models(run, case.implementation.prices):
        parts.append(f"no price for {unpriced[0]!r}")
    if any(other.at_ms is not None for other in scenario.runs) or scenario.zone != "UTC":
        parts.append(
            f"at {local_time(statement.observation.start_ms, scenario.zone)} ({scenario.zone})"
        )
    if case.implementation.stops_at_limit:
        parts.append("stops at equality")
    if run.restart and number > 1:
        parts.append("after a restart")
    return (f"run {number}: " if len(scenario.runs) > 1 else "") + ", ".join(parts)


def _budget(run: Run) -> str:
    if run.header is not NO_HEADER:
        return f"budget {json.dumps(run.header, ensure_ascii=False)}"
    if run.limit:
        amounts = " and ".join(itertools.starmap(show, run.limit.amounts.items()))
        return f"limit {amounts} a {run.limit.window}"
    return "no budget"


def _label(done: Performed) -> str:
    return printable(done.step.id) + (f"#{done.number}" if done.number > 1 else "")


def _rows(
    statement: RunTotals, shown: int, dimension: str, prices: PriceTable
) -> Iterator[list[str]]:
    """Attempts that are alike share a row."""
    performed = statement.observation.performed[:shown]
    limit = (statement.observation.run.limit or statement.boundary).amounts.get(dimension)

    def likeness(position: int) -> object:
        done = performed[position]
        alone = done.number > 1 or not done.attempt.ok
        return position if alone else (done.step.type, done.model, done.attempt)

    for _, group in itertools.groupby(range(len(performed)), likeness):
        first, *rest = group
        done, last = performed[first], (rest or [first])[-1]
        label = _label(done) + (f"..{_label(performed[last]).removeprefix('s')}" if rest else "")
        total = statement.totals[last + 1].least.of(dimension)
        unpriced = dimension == "dollars" and done.model and done.model not in prices
        notes = ["agent"] if done.step.type == "agent" else []
        notes += [] if done.attempt.ok else ["failed"]
        if limit is not None and total >= limit:
            notes.append("= limit" if total == limit else "> limit")
        yield [
            label,
            printable(done.model or "(deterministic)"),
            str(done.attempt.tokens_input),
            str(done.attempt.tokens_output),
            "?" if unpriced else _cell(dimension, statement.costs[first].least.of(dimension)),
            "?" if unpriced else _cell(dimension, total),
            ", ".join(notes),
        ]


def _cell(dimension: str, amount: int) -> str:
    return show(dimension, amount) if dimension == "dollars" else str(amount)


def _table(rows: list[list[str]], dimension: str) -> list[str]:
    if not rows:
        return []
    each = {"dollars": "cost", "tokens": "tokens", "wallclock": "ms"}[dimension]
    rows = [["step", "model", "in", "out", each, "total", ""], *rows]
    if len(rows) > _MOST_ROWS:
        rows[_MOST_ROWS // 2 : -_MOST_ROWS // 2] = [["...", *[""] * 6]]
    lines = columns([row[:-1] for row in rows], left=2)
    return [f"{line}   {row[-1]}".rstrip() for line, row in zip(lines, rows, strict=True)]
