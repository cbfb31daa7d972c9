"""The hooks of a pytest run that has the kit in it."""

import contextlib
import os
from collections.abc import Generator, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import pytest

from pytest_flowbudget._harness import leftovers
from pytest_flowbudget._harness.implementation import Implementation
from pytest_flowbudget._pytest.items import DIRECTORY, CheckItem, as_node_id, is_selected, node_id
from pytest_flowbudget._pytest.options import SHARED_FOLDER, read_options
from pytest_flowbudget._pytest.results import Results
from pytest_flowbudget._pytest.selection import misspelt_markers, selected, used_by
from pytest_flowbudget._pytest.terminal import next_step, one_failure_for_each_cause, write_summary
from pytest_flowbudget._reports.document import beside_other_modes, describe, why_it_shows_nothing
from pytest_flowbudget._reports.writing import write_report
from pytest_flowbudget._running.catalog import checks_for
from pytest_flowbudget._running.runner import Runner
from pytest_flowbudget._values.errors import InputError
from pytest_flowbudget._values.text import counted, printable, printable_lines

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
        self._is_left_out = paths_given and not self._is_asked_for()
        self._implementations: list[Implementation] = []
        self._results = Results([])
        self._document: dict[str, Any] | None = None
        self._runners: list[Runner] = []

    def _is_asked_for(self) -> bool:
        return bool(self._config.option.flowbudget_impl or self._selections)

    def _needs_results(self) -> bool:
        option = self._config.option
        return bool(option.flowbudget_report or option.flowbudget_baseline_update)

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self) -> None:
        if self._is_left_out:
            if self._needs_results():
                raise pytest.UsageError(
                    f"a flowbudget report needs the kit: add {DIRECTORY}/ to the paths"
                )
            return
        try:
            self._options = read_options(self._config)
        except InputError as error:
            raise pytest.UsageError(printable_lines(str(error))) from None
        self._implementations = selected(self._config)
        self._results = Results(self._implementations)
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
        options = self._options
        runner = Runner(implementation, options.settings, options.timeout_s, host=self._terminal)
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

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self._results.expect([item.nodeid for item in session.items])

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput[SHARED_FOLDER] = str(self._shared_folder)

    @cached_property
    def _shared_folder(self) -> Path:
        folder = leftovers.new_folder()
        self._config.add_cleanup(lambda: leftovers.remove_folder(folder))
        return folder

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: list[str]) -> None:
        self._results.expect(ids)

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtestloop(self) -> Generator[None, object, object]:
        """Inside pytest-cov's wrapper, so that a host's coverage is there when it reports."""
        try:
            return (yield)
        finally:
            for runner in self._runners:
                runner.close()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        if not isinstance(item, CheckItem) and self._results.unfinished:
            for runner in self._runners:
                runner.fork_now_or_never()

    @contextlib.contextmanager
    def _terminal(self) -> Iterator[None]:
        capture = self._config.pluginmanager.get_plugin("capturemanager")
        if capture:
            capture.suspend(in_=True)
        yield
        if capture:
            capture.resume()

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
        elif report.when == "call" and not report.skipped:
            vars(report)["flowbudget_used"] = used_by(item)
        return report

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if not hasattr(self._config, "workerinput"):
            self._results.add(report)

    def pytest_runtest_logfinish(self) -> None:
        reporter = self._config.pluginmanager.get_plugin("terminalreporter")
        if reporter and (progress := self._results.progress()):
            reporter.write(f"\n{progress}\n", flush=True)

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> object:
        record = getattr(report, "flowbudget", None)
        return _STATUS.get(record["outcome"]) if record and report.skipped else None

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        option = self._config.option
        only_looking = option.collectonly or option.showfixtures or option.setuponly
        if not self._implementations or only_looking or hasattr(self._config, "workerinput"):
            return
        is_asked_for = self._is_asked_for() or self._needs_results()
        if session.testscollected and not self._results.has_selected and not is_asked_for:
            return  # The ini key added the kit, and -k, -m or --lf chose only the user's tests.
        self._document = self._describe_the_run()
        problems = self._document["problems"]
        if self._results.unfinished and session.exitstatus == pytest.ExitCode.OK:
            left = counted(self._results.unfinished, "check")
            problems.append(f"the run ended early, with {left} still to go")
        try:
            self._write_files(self._document)
        except OSError as error:
            problems.append(f"cannot write {error.filename}: {error.strerror}")
        if problems and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def _describe_the_run(self) -> dict[str, Any]:
        results, settings = self._results, self._options.settings
        is_quick = "flowbudget_quick" in self._config.option.markexpr and results.are_all_quick
        described, problems = [], []
        for each in self._implementations:
            best = "partial" if is_quick else "conforms"
            modes = [
                results.of(mode) for mode in self._implementations if mode.source == each.source
            ]
            is_deselected = not results.of(each) and any(modes)
            why = why_it_shows_nothing(each, results.of(each))
            if why and each.name not in results.used and not is_deselected:
                problems.append(f"{each.name} {why}, so this run shows nothing")
                best = "fails"
            records = beside_other_modes(results.of(each), modes)
            described.append(describe(each, records, best_verdict=best))
        return {
            "version": 1,
            "seed": settings.seed,
            "examples": settings.examples,
            "quick": is_quick,
            "implementations": described,
            "problems": problems,
        }

    def _write_files(self, document: dict[str, Any]) -> None:
        baseline = self._options.baseline
        records = {each["name"]: each["checks"] for each in document["implementations"]}
        if baseline and self._options.update_baseline:
            baseline.update(self._implementations, records)
        elif baseline:
            document["problems"] += baseline.stale_lines(self._implementations, records)
        for path in self._options.reports:
            write_report(path, document)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_terminal_summary(self, terminalreporter: Any) -> Generator[None, None, None]:
        if self._document is None:
            return (yield)
        with one_failure_for_each_cause(terminalreporter, self._document):
            yield
        remarks = list(misspelt_markers(self._config))
        if self._options.baseline and self._options.update_baseline:
            remarks.append(f"baseline written: {self._options.baseline.path}")
        remarks += next_step(self._document)
        if self._document["quick"]:
            remarks.append("this was a quick run: the whole kit finds more")
        elif self._results.is_slow:
            remarks.append("for a quicker verdict, add -m flowbudget_quick")
        write_summary(terminalreporter, self._document, remarks)
        return None
