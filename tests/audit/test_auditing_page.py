"""docs/auditing.md gives the output that it shows, and the limits that hold."""

import re
import shlex
from pathlib import Path

from pytest_flowbudget._audit import auditor, books, calendar, entries, open_runs

PAGE = (Path(__file__).parents[2] / "docs" / "auditing.md").read_text("utf-8")


def block(language):
    (found,) = re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.S | re.M)
    return found


def test_the_example_gives_the_output_that_is_shown(flowbudget, tmp_path):
    (tmp_path / "journal.jsonl").write_text(block("json"))
    command, shown = block("console").split("\n", 1)
    ran = flowbudget(*shlex.split(command)[2:])

    assert (ran.status, ran.stdout) == (1, shown)


def test_the_limits_are_those_of_the_code():
    for said in (
        f"| {entries.MOST_OPEN_RUNS:,} unfinished runs",
        f"| {auditor.MOST_STEPS_REMEMBERED:,} steps",
        f"| {calendar.MOST_DAYS:,} such totals",
        f"| {open_runs.STOPPED_RUNS_KEPT:,} runs that stopped",
        f"| {books.MOST_ROWS:,} runs, rows",
    ):
        assert said in PAGE
