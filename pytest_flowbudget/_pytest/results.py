"""Gathering the records of a run, in the process that reports on it."""

import time
from collections import defaultdict

import pytest

from pytest_flowbudget._harness.implementation import Implementation
from pytest_flowbudget._pytest.items import blank_record, node_id
from pytest_flowbudget._reports.record import CheckRecord, broken_in, with_replay
from pytest_flowbudget._running.catalog import checks_for

SLOW_S = 30
_MOST_FLAKY_NAMES = 3
_UNNAMED = "another failure that does not repeat"


class Results:
    def __init__(self, implementations: list[Implementation]) -> None:
        self._checks = {
            node_id(check, each.name): (check, each)
            for each in implementations
            for check in checks_for(each.kinds)
        }
        self._records: dict[str, CheckRecord] = {}
        self._flaky_names: dict[str, set[str]] = defaultdict(set)
        self._selected: set[str] = set()
        self._reported: set[str] = set()
        self._started_at = self._told_at = 0.0
        # The implementations that a test of the user's own has used.
        self.used: set[str] = set()
        self.seconds = 0.0

    def expect(self, nodes: list[str]) -> None:
        self._selected = self._checks.keys() & nodes

    def add(self, report: pytest.TestReport) -> None:
        if name := getattr(report, "flowbudget_used", None):
            self.used.add(name)
        if report.nodeid not in self._checks:
            return
        check, implementation = self._checks[report.nodeid]
        if not self._started_at:
            self._started_at = self._told_at = time.monotonic()
        self.seconds = time.monotonic() - self._started_at
        if report.failed and not hasattr(report, "flowbudget"):  # Say, an xdist worker died in it.
            record = blank_record(check, implementation)
            record["message"] = report.longreprtext
            vars(report)["flowbudget"] = record
        if hasattr(report, "flowbudget"):
            self._records[report.nodeid] = report.flowbudget
            self._limit_flaky_names(report, self._flaky_names[implementation.name])
        if report.when == "call" or not report.passed:
            self._reported.add(report.nodeid)

    def progress(self) -> str | None:
        """Now and then, in a slow run."""
        if not self._told_at or not self.unfinished or time.monotonic() - self._told_at < SLOW_S:
            return None
        self._told_at, done = time.monotonic(), len(self._reported)
        return f"flowbudget: {done} of {len(self._selected)} checks in {self.seconds:.0f} s"

    @property
    def is_slow(self) -> bool:
        return self.seconds > SLOW_S

    @property
    def has_selected(self) -> bool:
        return bool(self._selected)

    @property
    def unfinished(self) -> int:
        return len(self._selected - self._reported)

    @property
    def are_all_quick(self) -> bool:
        return all(self._checks[node][0].is_quick for node in self._records)

    def of(self, implementation: Implementation) -> list[CheckRecord]:
        nodes = (node for node, (_, each) in self._checks.items() if each is implementation)
        return list(filter(None, map(self._records.get, nodes)))

    @staticmethod
    def _limit_flaky_names(report: pytest.TestReport, named: set[str]) -> None:
        """One flaky fault shows as many symptoms, and a long list of them would mislead."""
        record: CheckRecord = vars(report)["flowbudget"]
        kept = []
        for failure in record["failures"]:
            new = set() if failure["repeats"] else set(failure["requirements"]) - {*record["known"]}
            if len(named | new) <= _MOST_FLAKY_NAMES:
                named |= new
                kept.append(failure)
        if kept == record["failures"]:
            return
        record["failures"] = kept
        if record["outcome"] != "error":
            record["requirements"] = broken_in(record)
            record["message"] = "\n\n".join([*map(with_replay, kept), _UNNAMED])
            if report.failed:
                report.longrepr = record["message"]
            else:
                report.wasxfail = _UNNAMED
