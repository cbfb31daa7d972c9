"""The end of the run, as the terminal shows it."""

import contextlib
from collections.abc import Iterator
from typing import Any

from pytest_flowbudget._reports.summary import NOT_JUDGED, summary
from pytest_flowbudget._values.text import printable

_COLOUR = {"conforms": "green", "partial": "yellow", "fails": "red"}
_MOST_LINES = 10
_MOST_ERRORS = 6
_MOST_PROBLEMS = 2
_NEXT_STEP = (
    "next: `flowbudget explain {}` says how to mend it. To accept it for now, add "
    "--flowbudget-baseline=FILE --flowbudget-baseline-update"
)


@contextlib.contextmanager
def one_failure_for_each_cause(reporter: Any, document: dict[str, Any]) -> Iterator[None]:
    """One fault trips many checks. Unless verbose, pytest tells of each requirement once."""
    failed = reporter.stats.get("failed", [])
    if not failed or reporter.config.option.verbose > 0:
        yield
        return
    ours = {report.nodeid: report for report in failed if hasattr(report, "flowbudget")}
    shown: list[str] = []
    for implementation in document["implementations"]:
        errors: dict[str, str] = {}
        for check in implementation["checks"]:
            if check["outcome"] == "error" and len(errors) < _MOST_ERRORS:
                errors.setdefault(check["message"], check["nodeid"])
        shown += [*errors.values(), *(cause["nodeid"] for cause in implementation["causes"])]
    theirs = [report for report in failed if report.nodeid not in ours]
    reporter.stats["failed"] = theirs + [
        ours[node] for node in dict.fromkeys(shown) if node in ours
    ]
    try:
        yield
    finally:
        reporter.stats["failed"] = failed


def next_step(document: dict[str, Any]) -> list[str]:
    """For the first broken `must`, which is the worst."""
    causes = (cause for each in document["implementations"] for cause in each["causes"])
    broken = [cause["requirement"] for cause in causes if cause["outcome"] == "failed"]
    return [_NEXT_STEP.format(id) for id in broken[:1]]


def write_summary(reporter: Any, document: dict[str, Any], remarks: list[str]) -> None:
    verbose, problems = reporter.config.option.verbose > 0, list(document["problems"])
    if len(problems) > _MOST_PROBLEMS and not verbose:
        problems[1:] = [f"-v shows {len(problems) - 1} more problems"]
    reporter.section("flowbudget")
    for implementation in document["implementations"]:
        taken = 1 + len(implementation["verdicts"]) + len(remarks) + len(problems)
        if lines := summary(implementation, None if verbose else max(_MOST_LINES - taken, 1)):
            reporter.write_line(implementation["name"], bold=True)
            reporter.write_line("\n".join(f"  {line}" for line in lines))
    for remark in remarks:
        reporter.write_line(printable(remark))
    for problem in problems:
        reporter.write_line(printable(problem), red=True)
    for implementation in document["implementations"]:
        for kind, verdict in implementation["verdicts"].items():
            line = f"{implementation['name']}: {kind} {verdict}"
            if kind in implementation["not_judged"]:
                line = f"{implementation['name']}: {kind} {NOT_JUDGED}"
            reporter.write_line(line, bold=True, **{_COLOUR[verdict]: True})
