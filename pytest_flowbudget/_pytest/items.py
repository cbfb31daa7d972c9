"""The kit's checks as pytest items, in a directory named flowbudget/ that is not on disk."""

import os
from pathlib import Path
from typing import Any

import pytest

from pytest_flowbudget._harness.checks import Check
from pytest_flowbudget._pytest.options import Options
from pytest_flowbudget._pytest.replays import save_replay
from pytest_flowbudget._reports.document import Record, with_replay
from pytest_flowbudget._running.runner import Result, Runner

DIRECTORY = "flowbudget"


def as_node_id(argument: str) -> str | None:
    """The argument as a node id, if it points into the kit."""
    path, separator, name = argument.partition("::")
    path = Path(os.path.normpath(path)).as_posix()
    return path + separator + name if path.split("/")[0] == DIRECTORY else None


def node_id(check: Check, implementation: str) -> str:
    return f"{DIRECTORY}/{check.file_name}::{check.name(implementation)}"


def is_selected(check: Check, implementation: str, selection: str) -> bool:
    """By a part of its node id, or by its check id, which names no implementation."""
    node, prefixes = (
        node_id(check, implementation),
        (f"{selection}{mark}" for mark in ("/", "::", "[")),
    )
    return selection in (node, f"{DIRECTORY}/{check.id}") or node.startswith(tuple(prefixes))


class CheckItem(pytest.Item):
    """No function item, so that the user's fixtures and naming rules have no hold on it."""

    # Other plugins expect this, and `funcargs`, of every item.
    fixturenames: tuple[str, ...] = ()

    def __init__(self, *, check: Check, runner: Runner, options: Options, **node: Any) -> None:
        super().__init__(**node)
        self.funcargs: dict[str, object] = {}
        self._check = check
        self._runner = runner
        self._options = options
        self._implementation = runner.implementation
        self.record = self._record(Result("error", ()))
        self.extra_keyword_matches.update([check.file_name, *check.requirements])
        quick = "flowbudget_quick" if check.is_quick else None
        for marker in filter(None, ["flowbudget", check.marker, quick]):
            self.add_marker(marker)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, self._check.function.__code__.co_firstlineno - 1, self.name

    def runtest(self) -> None:
        __tracebackhide__ = True
        result = self._runner.run(self._check)
        record = self.record = self._record(result)
        if result.failures and (reason := self._excuse(result)):
            record["outcome"] = "known_failure"
            pytest.xfail(f"known failure: {reason}")
        elif result.outcome == "unsupported":
            pytest.skip(result.message)
        elif result.outcome == "advisory" and not self._options.strict:
            pytest.xfail(f"advisory: {', '.join(result.requirements)}")
        elif result.outcome != "passed":
            pytest.fail(record["message"], pytrace=False)

    def _excuse(self, result: Result) -> str | None:
        options, name = self._options, self._implementation.name
        reason = options.baseline and options.baseline.excuse(
            name, self._check, result.requirements
        )
        fails_the_run = result.outcome == "failed" or options.strict
        return reason or (
            "now in the baseline" if options.update_baseline and fails_the_run else None
        )

    def _record(self, result: Result) -> Record:
        failures = []
        for failure in result.failures:
            told: dict[str, Any] = {
                "requirements": list(failure.requirements),
                "text": failure.text,
            }
            if failure.scenario:
                told["scenario"] = failure.scenario
                told["replay"] = save_replay(self.config, self._implementation, failure)
            failures.append(told | ({"chart": failure.chart} if failure.chart else {}))
        return Record(
            id=self._check.id,
            nodeid=self.nodeid,
            kind=str(self._check.kind_for(self._implementation.kinds)),
            requirements=list(result.requirements),
            outcome=result.outcome,
            message=result.message or "\n\n".join(map(with_replay, failures)),
            optional=result.optional,
            failures=failures,
        )
