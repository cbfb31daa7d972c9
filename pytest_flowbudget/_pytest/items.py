"""The kit's checks as pytest items, in a directory named flowbudget/ that is not on disk."""

import math
import os
from pathlib import Path
from typing import Any

import pytest

from pytest_flowbudget._harness.checks import Check
from pytest_flowbudget._harness.implementation import Implementation
from pytest_flowbudget._pytest.options import Options
from pytest_flowbudget._pytest.replays import rerun_command, save_replay
from pytest_flowbudget._reports.record import CheckRecord, with_replay
from pytest_flowbudget._running.runner import Result, Runner
from pytest_flowbudget._values.failure import Failure
from pytest_flowbudget.conformance.requirements import is_must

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


def blank_record(check: Check, implementation: Implementation) -> CheckRecord:
    """Of a check that has given no result."""
    return CheckRecord(
        id=check.id,
        nodeid=node_id(check, implementation.name),
        kind=str(check.kind_for(implementation.kinds)),
        requirements=[],
        outcome="error",
        message="",
        optional=False,
        failures=[],
        known=[],
        notes=[],
    )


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
        self.record = blank_record(check, runner.implementation)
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
        reasons = self._excuses(result)
        record["known"] = list(reasons)
        unexcused = [id for id in result.requirements if id not in reasons]
        if result.outcome == "unsupported":
            pytest.skip(result.message)
        elif result.outcome == "error" or result.failures and any(map(self._counts, unexcused)):
            if result.outcome == "failed" and not any(map(is_must, unexcused)):
                record["outcome"] = "advisory"
            pytest.fail(record["message"], pytrace=False)
        elif reasons:
            record["outcome"] = "known_failure"
            pytest.xfail(f"known failure: {'; '.join(dict.fromkeys(reasons.values()))}")
        elif result.failures:
            pytest.xfail(f"advisory: {', '.join(unexcused)}")

    def _counts(self, requirement: str) -> bool:
        return is_must(requirement) or self._options.strict

    def _excuses(self, result: Result) -> dict[str, str]:
        """An update leaves out what does not repeat, or the next run would find the line stale."""
        if not self._options.baseline:
            return {}
        steady = (id for each in result.failures if each.repeats for id in each.requirements)
        added = filter(self._counts, steady) if self._options.update_baseline else ()
        listed = self._options.baseline.excuses(self._implementation.name, self.record)
        return dict.fromkeys(added, "now in the baseline") | listed

    def _record(self, result: Result) -> CheckRecord:
        failures = list(map(self._to_json, result.failures))
        texts = [result.message, *map(with_replay, failures)]
        if result.scenario:
            texts[0] += f"\nreplay: {self._replay('error', result.scenario)}"
        return blank_record(self._check, self._implementation) | {
            "requirements": list(result.requirements),
            "outcome": result.outcome,
            "message": "\n\n".join(filter(None, texts)),
            "optional": result.optional,
            "failures": failures,
            "notes": list(result.notes),
        }

    def _to_json(self, failure: Failure) -> dict[str, Any]:
        named = list(failure.requirements)
        entry: dict[str, Any] = {"requirements": named, "text": failure.text}
        entry["repeats"] = failure.repeats
        if failure.overspend:
            entry["overspend"] = "unbounded" if failure.overspend == math.inf else failure.overspend
        if failure.amount:
            entry["amount"] = failure.amount
        if failure.scenario:
            entry["scenario"] = failure.scenario
            entry["replay"] = self._replay(named[0], failure.scenario)
        else:
            entry["replay"] = rerun_command(self.config, self._implementation, self.nodeid)
        return entry | ({"chart": failure.chart} if failure.chart else {})

    def _replay(self, label: str, scenario: dict[str, Any]) -> str:
        return save_replay(self.config, self._implementation, label, scenario)
