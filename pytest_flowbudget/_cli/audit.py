"""`flowbudget audit`."""

import argparse
import itertools
import json
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pytest_flowbudget._audit.auditing import audit
from pytest_flowbudget._audit.budgets import RunBudget, budget_of
from pytest_flowbudget._values.amounts import show
from pytest_flowbudget._values.calendar import checked_zone
from pytest_flowbudget._values.errors import InputError
from pytest_flowbudget._values.json_text import parse_json, read_text
from pytest_flowbudget._values.prices import PriceTable, read_prices, read_rates
from pytest_flowbudget._values.text import brief, columns, counted, printable

_MOST_ROWS = 10
_CLEAR_LINE = "\r\x1b[K"


def main(options: argparse.Namespace) -> int:
    budget = None if options.budget is None else _read_budget(options.budget)
    prices = options.prices and _read_prices(options.prices)
    try:
        zone = None if options.zone is None else checked_zone(options.zone)
    except ValueError as error:
        raise InputError(f"--zone: {error}") from None
    try:
        result = audit(options.journals, budget, zone, prices, _show_progress)
    finally:
        _show_progress(None)
    print(
        json.dumps(result, indent=2) if options.json else "\n".join(map(printable, _report(result)))
    )
    may_be_over = result["over_limit"] or result["runs_with_unknown_total"]
    return 1 if result["findings"] or options.fail_over_limit and may_be_over else 0


def _read_budget(text: str) -> RunBudget:
    budget = budget_of(parse_json(text, "--budget") if text.lstrip().startswith("{") else text)
    if budget.flaw or not budget.limit:
        raise InputError(
            f"--budget: cannot read {brief(text)}. Write '$20/day', '$0.10/run' or "
            """'{"tokens": 1000}', in single quotes, so that the shell leaves the $ alone."""
        )
    return budget


def _read_prices(path: Path) -> PriceTable:
    given, cache_rates = parse_json(read_text(path), path), {}
    for model, rates in given.items() if isinstance(given, dict) else ():
        if isinstance(rates, list) and len(rates) == 4:
            given[model], cache_rates[model] = rates[:2], rates[2:]
    try:
        return PriceTable(read_prices(given).prices, read_rates(cache_rates, "..., read, write"))
    except ValueError as error:
        hint = "Two more rates may follow, for cache reads and writes."
        raise InputError(f"{path}:1: the prices {error}. {hint}") from None


def _show_progress(entries: int | None) -> None:
    if sys.stderr.isatty():
        print(
            _CLEAR_LINE + (f"{entries:,} entries" if entries else ""),
            end="",
            file=sys.stderr,
            flush=True,
        )


def _report(result: dict[str, Any]) -> Iterator[str]:
    yield from _limits_passed(result)
    yield ""
    zone = result["zone"] or "this machine's zone"
    yield f"{counted(result['run_count'], 'run')}, {result['entries']:,} entries; days in {zone}"
    runs = [
        [run["run_id"] or _place(run), run["flow"], run["completionReason"] or "(unfinished)", run]
        for run in result["runs"]
    ]
    title = "run" if result["run_count"] <= _MOST_ROWS else "costliest runs"
    yield from _table([title, "flow", "ended"], runs[:_MOST_ROWS])
    models = [[row["model"] or "(no model named)", row] for row in result["models"]]
    yield from _table(["model"], [*models, ["total", {"spend": result["totals"]}]])
    steps = [[step["id"], step["model"], _place(step), step] for step in result["costliest_steps"]]
    yield from _table(["costliest steps", "model", "at"], steps[:5])
    yield ""
    yield from _caveats(result)
    yield ""
    for finding in result["findings"]:
        level = " (advisory)" if finding["level"] == "should" else ""
        yield f"{_place(finding)}: {finding['requirement']}{level}: {finding['message']}"
    total = sum(result["finding_counts"].values())
    left_out = total - len(result["findings"])
    findings = counted(total, "finding") if total else "no findings"
    yield f"{findings} ({left_out:,} not shown)" if left_out else findings


def _limits_passed(result: dict[str, Any]) -> Iterator[str]:
    for row in result["over_limit"][:_MOST_ROWS]:
        unit = 1_000_000 if row["dimension"] == "dollars" else 1
        over, spent, limit = (
            show(row["dimension"], row[key] * unit) for key in ("over", "spent", "limit")
        )
        run = f"run {row['run_id']}" if row["run_id"] else "a run"
        who = f"the day {row['day']}" if row["day"] else run
        of_flow = f" of flow {brief(row['flow'])}" if row["flow"] else ""
        over = f"at least {over}" if row.get("at_least") else over
        amounts = f"by {over}: {spent} against {limit} a {row['window']}"
        yield f"{who}{of_flow} ended over its limit {amounts} ({_place(row)})"
    if (more := result["over_limit_count"] - _MOST_ROWS) > 0:
        yield f"and {more:,} more, by less"
    if unknown := result["runs_without_limit"]:
        yield f"{counted(unknown, 'run')} with no limit to go by"
    if untold := result["runs_with_unknown_total"]:
        yield f"cannot tell whether {counted(untold, 'run')} passed a limit: some spend is unknown"
    if not result["over_limit"] and unknown + untold < result["run_count"]:
        doubts = ("steps_without_spend", "steps_with_unknown_usage", "steps_booked_too_low")
        by_whom = " by the others" if unknown or untold else ""
        is_short = any(result[doubt] for doubt in doubts)
        caveat = ", but not all spend was booked" if is_short else ""
        yield f"no limit was passed{by_whom}{caveat}"


def _caveats(result: dict[str, Any]) -> Iterator[str]:
    yield f"{counted(result['steps_without_spend'], 'step')} with no spend"
    if unknown := result["steps_with_unknown_usage"]:
        yield f"{counted(unknown, 'step')} with unknown usage, so the totals are a lower bound"
    if unfinished := result["unfinished_runs"]:
        yield f"{counted(unfinished, 'run')} with no run.completed"
    if repeated := result["repeated_runs"]:
        yield f"{counted(repeated, 'run')} told again in another file, and counted once"
    if others := result["other_files"]:
        more = ", ..." if len(others) > _MOST_ROWS else ""
        yield f"left out, as no journals: {', '.join(others[:_MOST_ROWS])}{more}"
    for torn in result["torn_lines"]:
        yield f"{_place(torn)}: the last line is cut short; the lines before it were judged"
    by_reason = itertools.groupby(
        sorted(result["not_judged"], key=lambda gap: gap["why"]), lambda gap: gap["why"]
    )
    for why, gaps in by_reason:
        ids = ", ".join(gap["requirement"] for gap in gaps)
        yield from textwrap.wrap(f"not judged: {ids} ({why})", 100, subsequent_indent="  ")


def _table(titles: list[str], rows: list[list[Any]]) -> Iterator[str]:
    """Each row is its labels, then something that has a spend."""
    lines = [[*titles, "tokens in", "tokens out", "dollars", "ms"]]
    for *labels, spender in rows:
        tokens_in, tokens_out, dollars, ms = spender["spend"].values()
        cells = [f"{tokens_in:,}", f"{tokens_out:,}", f"${dollars:,.6f}", f"{ms:,}"]
        lines.append([*(printable(label or "") for label in labels), *cells])
    if rows:
        yield from ["", *columns(lines, left=len(titles))]


def _place(found: dict[str, Any]) -> str:
    return f"{found['file']}:{found['line']}"
