"""The end of the run, as the terminal shows it."""

import contextlib
import textwrap
from collections.abc import Iterator
from typing import Any

from pytest_flowbudget._pytest.options import Options
from pytest_flowbudget._reports.document import with_replay
from pytest_flowbudget._values.text import counted, printable

_COLOUR = {"conforms": "green", "partial": "yellow", "fails": "red"}
_LABEL = {"failed": "broken", "advisory": "advisory", "known_failure": "known"}


@contextlib.contextmanager
def one_failure_for_each_cause(reporter: Any, document: dict[str, Any]) -> Iterator[None]:
    """One fault trips many checks. Unless verbose, pytest tells of each cause once, root first."""
    failed = reporter.stats.get("failed", [])
    if not failed or reporter.config.option.verbose > 0:
        yield
        return
    ours = {report.nodeid: report for report in failed if hasattr(report, "flowbudget")}
    shown: list[str] = []
    for implementation in document["implementations"]:
        errors = {
            c["message"]: c["nodeid"] for c in implementation["checks"] if c["outcome"] == "error"
        }
        shown += [*errors.values(), *(cause["nodeid"] for cause in implementation["causes"])]
    theirs = [report for report in failed if report.nodeid not in ours]
    reporter.stats["failed"] = theirs + [
        ours[node] for node in dict.fromkeys(shown) if node in ours
    ]
    try:
        yield
    finally:
        reporter.stats["failed"] = failed


def write_summary(
    reporter: Any, document: dict[str, Any], problems: list[str], options: Options
) -> None:
    reporter.section("flowbudget")
    for implementation in document["implementations"]:
        if lines := list(
            _details(implementation, options.strict, reporter.config.option.verbose > 0)
        ):
            reporter.write_line(implementation["name"], bold=True)
            reporter.write_line(textwrap.indent("\n".join(lines), "  "))
    if options.baseline and options.update_baseline:
        reporter.write_line(f"baseline written: {printable(str(options.baseline.path))}")
    for problem in problems:
        reporter.write_line(printable(problem), red=True)
    for implementation in document["implementations"]:
        for kind, verdict in implementation["verdicts"].items():
            line = f"{implementation['name']}: {kind} {verdict}"
            reporter.write_line(line, bold=True, **{_COLOUR[verdict]: True})


def _details(implementation: dict[str, Any], strict: bool, verbose: bool) -> Iterator[str]:
    for cause in implementation["causes"]:
        label, checks = _LABEL[cause["outcome"]], counted(cause["checks"], "check")
        yield f"{label:10}  {cause['requirement']}: {cause['title']} ({checks})"
        if cause["outcome"] == "advisory" and not strict:  # Pytest has not shown it.
            yield textwrap.indent(with_replay(cause["failure"]).split("\n", 1)[1], " " * 10)
    if errors := sum(check["outcome"] == "error" for check in implementation["checks"]):
        yield f"{'error':10}  {counted(errors, 'check')} could not run: see above"
    for gap in implementation["not_tested"]:
        requirements = gap["requirements"]
        named = requirements if verbose or len(requirements) < 7 else [*requirements[:5], "..."]
        checks = counted(gap["checks"], f"{gap['kind']} check")
        if gap["why"] != "baselined":
            yield f"not tested  {gap['why']} ({checks}: {', '.join(named)})"
