"""The hooks of a pytest run that has the kit in it."""

import os
from collections import defaultdict
from collections.abc import Generator
from typing import Any

import pytest

from pytest_flowbudget._harness.backstop import SelfDestruct
from pytest_flowbudget._harness.implementation import Implementation
from pytest_flowbudget._pytest.items import DIRECTORY, CheckItem, as_node_id, is_selected, node_id
from pytest_flowbudget._pytest.options import read_options
from pytest_flowbudget._pytest.selection import selected
from pytest_flowbudget._pytest.terminal import one_failure_for_each_cause, write_summary
from pytest_flowbudget._reports.document import Record, build_document
from pytest_flowbudget._reports.writing import write_report
from pytest_flowbudget._running.catalog import checks_for
from pytest_flowbudget._running.runner import Runner
from pytest_flowbudget._values.errors import InputError
from pytest_flowbudget._values.text import printable, printable_lines

_LONGEST_CAPTURE = 8000
_STATUS = {
    "advisory": ("advisory", "a", ("ADVISORY", {"yellow": True})),
    "known_failure": ("xfailed", "x", ("KNOWN FAILURE", {"yellow": True})),
}


class KitRun:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._selections = [node for node in map(as_node_id, config.args) if node]
        paths_given = config.args_source is pytest.Config.ArgsSource.ARGS
        self._is_left_out = paths_given and not (config.option.flowbudget_impl or self._selections)
        self._implementations: list[Implementation] = []
        self._records: dict[str, Record] = {}
        self._document: dict[str, Any] | None = None
        self._problems: list[str] = []
        self._runners: list[Runner] = []
        self._backstop = SelfDestruct()
        self._session: pytest.Session | None = None

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self, session: pytest.Session) -> None:
        self._session = session
        if self._is_left_out:
            if (
                self._config.option.flowbudget_report
                or self._config.option.flowbudget_baseline_update
            ):
                raise pytest.UsageError(
                    f"a flowbudget report needs the kit: add {DIRECTORY}/ to the paths"
                )
            return
        try:
            self._options = read_options(self._config)
        except InputError as error:
            raise pytest.UsageError(printable_lines(str(error))) from None
        self._implementations = selected(self._config)
        checks = [(c, i.name) for i in self._implementations for c in checks_for(i.kinds)]
        for selection in self._selections:
            exists = selection == DIRECTORY or os.path.exists(selection.partition("::")[0])
            if not exists and not any(is_selected(*pair, selection) for pair in checks):
                raise pytest.UsageError(f"no flowbudget check matches {printable(selection)}")

    def pytest_report_header(self) -> str:
        if self._is_left_out:
            return (
                f"flowbudget: the kit was left out, as paths were given; add {DIRECTORY}/ to run it"
            )
        names = (f"{each.name} ({', '.join(each.kinds)})" for each in self._implementations)
        return f"flowbudget: {', '.join(names)}; seed {self._options.settings.seed}"

    @pytest.hookimpl(wrapper=True)
    def pytest_collection(self) -> Generator[None, object, object]:
        """Pytest would look for the kit's paths on disk."""
        given = self._config.args
        self._config.args = [
            argument
            for argument in given
            if not as_node_id(argument) or os.path.exists(argument.partition("::")[0])
        ]
        try:
            return (yield)
        finally:
            self._config.args = given

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        report = yield
        if isinstance(collector, pytest.Session):
            # Items, not modules: --lf would skip a module that is not on disk.
            for implementation in self._implementations:
                report.result.extend(self._items(collector, implementation))
        return report

    def _items(self, session: pytest.Session, implementation: Implementation) -> list[CheckItem]:
        runner = Runner(implementation, self._options.settings, self._options.timeout_s, fork=True)
        self._runners.append(runner)
        return [
            CheckItem.from_parent(
                session,
                name=check.name(implementation.name),
                nodeid=node_id(check, implementation.name),
                path=session.path / DIRECTORY / check.file_name,
                check=check,
                runner=runner,
                options=self._options,
            )
            for check in checks_for(implementation.kinds)
            if any(
                is_selected(check, implementation.name, selection)
                for selection in self._selections or [DIRECTORY]
            )
        ]

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtestloop(self) -> Generator[None, object, object]:
        """Inside pytest-cov's wrapper, so that a worker's coverage is there when it reports."""
        try:
            return (yield)
        finally:
            for runner in self._runners:
                runner.close()

    def pytest_unconfigure(self) -> None:
        self._backstop.close(int(self._session.exitstatus) if self._session else 1)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if isinstance(item, CheckItem):
            report.sections[:] = [
                (title, text[-_LONGEST_CAPTURE:]) for title, text in report.sections
            ]
            if report.when == "call":
                item.record["message"] = item.record["message"] or report.longreprtext
                # An attribute of the report, which is how it gets from an xdist worker to here.
                vars(report)["flowbudget"] = item.record
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if record := getattr(report, "flowbudget", None):
            self._records[report.nodeid] = record
        elif report.failed and report.nodeid.startswith(f"{DIRECTORY}/"):
            self._problems.append(f"{report.nodeid} ended with no result")  # A worker died in it.

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> object:
        record = getattr(report, "flowbudget", None)
        return _STATUS.get(record["outcome"]) if record and report.skipped else None

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        option = self._config.option
        only_looking = option.collectonly or option.showfixtures or option.setuponly
        if not self._implementations or only_looking or hasattr(self._config, "workerinput"):
            return
        records: dict[str, list[Record]] = defaultdict(list)
        for implementation in self._implementations:
            nodes = (
                node_id(check, implementation.name) for check in checks_for(implementation.kinds)
            )
            records[implementation.name] += filter(None, map(self._records.get, nodes))
        self._document = build_document(self._implementations, records, self._options.settings)
        self._problems += self._conclude(self._document, records)
        if self._problems and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def _conclude(self, document: dict[str, Any], records: dict[str, list[Record]]) -> list[str]:
        """Write the files. Returns what else must fail the run."""
        problems = [
            f"{name} passed no check at all, so this run shows nothing"
            for name, results in records.items()
            if not any(record["outcome"] in ("passed", "failed", "error") for record in results)
        ]
        baseline = self._options.baseline
        try:
            if baseline and self._options.update_baseline:
                baseline.update(self._implementations, records)
            elif baseline:
                problems += baseline.stale_lines(self._implementations, records)
            for path in self._options.reports:
                write_report(path, document | {"problems": problems})
        except OSError as error:
            problems.append(f"cannot write {error.filename}: {error.strerror}")
        return problems

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_terminal_summary(self, terminalreporter: Any) -> Generator[None, None, None]:
        if self._document is None:
            return (yield)
        with one_failure_for_each_cause(terminalreporter, self._document):
            yield
        write_summary(terminalreporter, self._document, self._problems, self._options)
        return None
