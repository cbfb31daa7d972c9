"""A failing scenario as a table, and as points for a chart."""

import itertools
import json
from collections.abc import Iterator
from typing import Any

from pytest_flowbudget._kinds.steps.case import Case
from pytest_flowbudget._kinds.steps.judge import JudgedRun
from pytest_flowbudget._kinds.steps.record import Performed
from pytest_flowbudget._kinds.steps.scenario import FlowRun
from pytest_flowbudget._rules.finding import Part, Symptom
from pytest_flowbudget._values.amounts import show
from pytest_flowbudget._values.calendar import local_time
from pytest_flowbudget._values.headers import NO_HEADER
from pytest_flowbudget._values.prices import PriceTable
from pytest_flowbudget._values.text import columns, printable

_MOST_ROWS = 24
_STARTED_WRONGLY = (Symptom.OVERRAN, Symptom.ADMITTED, Symptom.RETRIED)


def failure_text(case: Case) -> str:
    dimension, finding = _dimension(case), case.finding
    lines: list[str] = []
    step_width = 4
    for number, judged in enumerate(case.judged_runs, 1):
        is_last = judged is case.judged
        shown = len(judged.costs)
        if is_last and finding.symptom in _STARTED_WRONGLY and not case.run.is_parallel:
            shown = finding.attempts
        lines.append(_heading(case, number, judged))
        rows = list(_rows(judged, shown, dimension, case.subject.prices))
        step_width = max([4, *(len(row[0]) for row in rows)])
        lines += _table(rows, dimension)
        if judged.record.killed:
            lines.append("killed during the next attempt")
        elif not is_last and not rows:
            lines.append("no step ran")
    if waits := [printable(step.id) for step in case.run.steps if step.type == "wait"]:
        lines.append(f"the run waits at {', '.join(waits)}")
    where = f"{printable(finding.step):{step_width}}  " if finding.step else ""
    lines.append(where + finding.message)
    if dimension == "wallclock" and not case.subject.implementation.supports("clock"):
        took = f"By the real clock, the run took {case.record.real_duration_ms:,} ms."
        lines.append(f"These times are the least possible. {took}")
    return "\n".join(lines)


def chart(case: Case) -> dict[str, Any] | None:
    """The failing run's total after each attempt. Stops are counted in attempts."""
    judged, dimension = case.judged, _dimension(case)
    limit, performed = case.run.limit, judged.record.performed
    # A run that had to be refused for its header or a model has no total to go by.
    if case.judged.preflight.due or case.run.is_parallel:
        return None
    if not limit or dimension not in limit.amounts or not (performed or case.finding.run):
        return None
    totals = [span.least.of(dimension) for span in judged.totals]
    stopped = (
        len(performed) < len(case.run.plan()) or judged.record.ending.reason == "budget_exceeded"
    )
    return {
        "dimension": dimension,
        "limit": limit.amounts[dimension],
        "labels": ["start", *map(_label, performed)],
        "totals": totals,
        "should_stop": next((n for n in range(len(totals)) if judged.must_stop(n)), None),
        "did_stop": len(performed) if stopped else None,
    }


def _dimension(case: Case) -> str:
    """The one that the finding is about, or else the one nearest its limit."""
    finding, margins = case.finding, case.margins
    if finding.dimension or finding.part is Part.DURATION:
        return finding.dimension or "wallclock"
    plain = "tokens" if finding.requirement == "spend.tokens" else "dollars"
    return max(margins, key=lambda dimension: margins[dimension] >= 0, default=plain)


def _heading(case: Case, number: int, judged: JudgedRun) -> str:
    run, scenario = judged.record.run, case.scenario
    parts = [_budget(run)]
    if len({other.name for other in scenario.runs}) > 1:
        parts.append(f"flow {run.name!r}")
    if unpriced := scenario.unpriced_models(run, case.subject.prices):
        parts.append(f"no price for {unpriced[0]!r}")
    if any(other.at_ms is not None for other in scenario.runs) or scenario.zone != "UTC":
        parts.append(f"at {local_time(judged.record.start_ms, scenario.zone)} ({scenario.zone})")
    parts += case.subject.design.departures()
    if run.is_parallel:
        parts.append("steps in the order in which they ended")
    if run.restart and number > 1:
        parts.append("after a restart")
    return (f"run {number}: " if len(scenario.runs) > 1 else "") + ", ".join(parts)


def _budget(run: FlowRun) -> str:
    if run.header is not NO_HEADER:
        return f"budget {json.dumps(run.header, ensure_ascii=False)}"
    if run.limit:
        amounts = " and ".join(itertools.starmap(show, run.limit.amounts.items()))
        return f"limit {amounts} a {run.limit.window}"
    return "no budget"


def _label(done: Performed) -> str:
    return printable(done.step.id) + (f"#{done.number}" if done.number > 1 else "")


def _rows(judged: JudgedRun, shown: int, dimension: str, prices: PriceTable) -> Iterator[list[str]]:
    """Attempts that are alike share a row."""
    run, performed = judged.record.run, judged.record.performed[:shown]
    limit = (run.limit or judged.limit).amounts.get(dimension)

    def likeness(position: int) -> object:
        done = performed[position]
        alone = done.number > 1 or not done.attempt.ok or run.is_parallel or run.is_resumed
        return position if alone else (done.step.type, done.model, done.attempt)

    for _, group in itertools.groupby(range(len(performed)), likeness):
        first, *rest = group
        done, last = performed[first], (rest or [first])[-1]
        label = _label(done) + (f"..{_label(performed[last]).removeprefix('s')}" if rest else "")
        # After a kill, the least total leaves out what may have been lost.
        total = judged.totals[last + 1].least.of(dimension)
        unpriced = dimension == "dollars" and done.model and done.model not in prices
        notes = list(_notes(run, done))
        if limit is not None and total >= limit:
            notes.append("= limit" if total == limit else "> limit")
        yield [
            label,
            printable(done.model or "(deterministic)"),
            str(done.attempt.tokens_input),
            str(done.attempt.tokens_output),
            "?" if unpriced else _cell(dimension, judged.costs[first].least.of(dimension)),
            "?" if unpriced else _cell(dimension, total),
            ", ".join(notes),
        ]


def _notes(run: FlowRun, done: Performed) -> Iterator[str]:
    step, attempt, planned = done.step, done.attempt, run.planned_steps()
    needs = planned[step.id].needs
    if step.type == "agent":
        yield "agent"
    if run.is_parallel:
        yield f"needs {printable(' and '.join(needs)) or 'nothing'}"
    if any(planned[needed].is_wait for needed in needs):
        yield f"after a pause of {run.idle_ms:,} ms"
    if attempt.is_cached:
        yield f"{attempt.tokens_cache_read} read from cache, {attempt.tokens_cache_write} written"
    if done.was_killed:
        yield f"killed, and resumed {run.idle_ms:,} ms later"
    elif not attempt.ok:
        yield "failed"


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
