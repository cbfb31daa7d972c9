"""`flowbudget diff`."""

import argparse
import json
import re
from collections.abc import Callable
from typing import Any

from pytest_flowbudget._application.snapshots.explanation import dollars, percent
from pytest_flowbudget._application.snapshots.in_git import before_and_after
from pytest_flowbudget._application.snapshots.summary import Cost, Summary, summarize, total
from pytest_flowbudget._values.errors import InputError
from pytest_flowbudget._values.text import brief, columns, counted, printable

_NUMBER = r"\d+(?:,\d{3})*(?:\.\d+)?"
_THRESHOLD = re.compile(rf"\s*(?:(?P<percent>{_NUMBER})\s*%|\$\s*(?P<dollars>{_NUMBER}))\s*")


def main(options: argparse.Namespace) -> int:
    threshold = None if options.fail_above is None else _read_threshold(options.fail_above)
    summary = summarize(*before_and_after(options.ref, options.paths))
    is_above = threshold is not None and _is_above(summary, threshold)
    if options.json:
        print(json.dumps(_as_json(summary, options.ref, is_above), indent=2))
    else:
        verdict = (
            [f"The rise is above the limit of {options.fail_above.strip()}."] if is_above else []
        )
        write = _as_markdown if options.markdown else _as_text
        print("\n".join(write(summary, options.ref, verdict)))
    return 1 if is_above else 0


def _read_threshold(text: str) -> re.Match[str]:
    if not (threshold := _THRESHOLD.fullmatch(text)):
        raise InputError(
            f"--fail-above is {brief(text)}, but must be like 10% or '$500'. "
            "A shell needs the single quotes"
        )
    return threshold


def _is_above(summary: Summary, threshold: re.Match[str]) -> bool:
    most = float((threshold["percent"] or threshold["dollars"]).replace(",", ""))
    if not summary.rows:
        raise InputError("--fail-above has nothing to judge: no snapshot of requests was found")
    if threshold["dollars"]:
        if not summary.month:
            raise InputError("--fail-above in dollars needs a journal_snapshot(per_month=...)")
        return summary.month.rise > most
    # A month and a run cannot be added up, so the tests of each kind have their own total.
    totals = [summary.month, total([row.run for row in summary.rows if not row.month])]
    return any(cost.rise > round(cost.before * most / 100, 12) for cost in totals if cost)


def _as_text(summary: Summary, ref: str, verdict: list[str]) -> list[str]:
    if not summary.changed:
        return [_nothing_changed(summary, printable(ref))]
    table = _table(summary, printable)
    figures = columns([row[:-1] for row in table], left=1)
    width = max(map(len, figures))
    rows = (f"{text:{width}}  {row[-1]}".rstrip() for text, row in zip(figures, table, strict=True))
    return [*rows, "", *_totals(summary), *verdict]


def _as_markdown(summary: Summary, ref: str, verdict: list[str]) -> list[str]:
    lines = [f"### Model cost, against {_code(ref)}", ""]
    if not summary.changed:
        return [*lines, _nothing_changed(summary, "it")]
    heading, *rows = _table(summary, _code)
    alignment = ["---", *["--:"] * (len(heading) - 2), "---"]
    # Two dollar signs on a line could be read as mathematics.
    totals = (f"- {line}".replace("$", r"\$") for line in [*_totals(summary), *verdict])
    return [*lines, *(f"| {' | '.join(row)} |" for row in (heading, alignment, *rows)), "", *totals]


def _table(summary: Summary, as_text: Callable[[str], str]) -> list[list[str]]:
    table = [["test", "before", "after", "change", "a month", "cause"]]
    for row in summary.changed:
        month = _signed(row.month.rise) if row.month else ""
        amounts = [*map(dollars, row.run), _change(row.run), month]
        table.append([as_text(row.test), *amounts, as_text(row.cause)])
    return table if summary.month else [row[:4] + row[5:] for row in table]


def _totals(summary: Summary) -> list[str]:
    run, month = summary.run, summary.month
    tests = counted(len(summary.rows), "test")
    lines = [f"One run of {tests}: {dollars(run.before)} -> {dollars(run.after)} ({_change(run)})"]
    if month:
        amounts = f"${month.before:,.2f} -> ${month.after:,.2f}"
        left_out = sum(not row.month for row in summary.rows)
        note = f", without {counted(left_out, 'test')} with no per_month" if left_out else ""
        lines.append(f"A month: {amounts} ({_signed(month.rise)}, {_change(month)}){note}")
    return lines


def _nothing_changed(summary: Summary, ref: str) -> str:
    if not summary.rows:
        return "No snapshot of an application's requests was found."
    return f"The recorded cost of {counted(len(summary.rows), 'test')} is the same as at {ref}."


def _change(cost: Cost) -> str:
    if not cost.rise:
        return "0%"
    return percent(*cost) if cost.before else "new"


def _signed(amount: float) -> str:
    return f"{'-' if amount < 0 else '+'}${abs(amount):,.2f}"


def _code(text: str) -> str:
    """A code span, in which no link, mention or HTML is live. Only a table's bar needs escaping."""
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    escaped = re.sub(r"\\*\|", r"\\|", printable(text))
    return f"{fence} {escaped} {fence}" if "`" in text else f"{fence}{escaped}{fence}"


def _as_json(summary: Summary, ref: str, is_above: bool) -> dict[str, Any]:
    def costs(run: Cost, month: Cost | None) -> dict[str, Any]:
        return {"run": run._asdict(), "month": month and month._asdict()}

    return {
        "version": 1,
        "ref": ref,
        "tests": [
            {"test": row.test, "status": row.status, "cause": row.cause} | costs(row.run, row.month)
            for row in summary.changed
        ],
        "totals": {"tests": len(summary.rows)} | costs(summary.run, summary.month),
        "above_threshold": is_above,
    }
