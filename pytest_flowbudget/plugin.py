"""The pytest entry. It loads in every pytest run, so all but the declarations is imported late."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from pytest_flowbudget._application.provider import FakeProvider
    from pytest_flowbudget._harness.implementation import Implementation
    from pytest_flowbudget._pytest.flow_runner import FlowRunner

_MARKERS = (
    "flowbudget: a check of the flowbudget conformance kit",
    "flowbudget_acceptance: one of the five acceptance scenarios",
    "flowbudget_invariant: one of the tally's eleven invariants",
    "flowbudget_property: a generated check",
    "flowbudget_quick: one of the checks that catch the most for their cost",
    "flowbudget_needs(*features): skip for an implementation that lacks any of these features",
)


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    from pytest_flowbudget import hookspecs

    pluginmanager.add_hookspecs(hookspecs)


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("flowbudget", "conformance of spend limits").addoption
    add(
        "--flowbudget-impl",
        action="append",
        metavar="X",
        help="Check this implementation: reference, pkg.module[:attr], path/file.py[:attr], "
        "'cmd:COMMAND LINE', 'agent:COMMAND LINE', or a name from pytest_flowbudget_adapters. "
        "Repeatable.",
    )
    add("--flowbudget-strict", action="store_true", help="Advisories fail the run.")
    add("--flowbudget-baseline", metavar="FILE", help="Known failures, which do not fail the run.")
    add(
        "--flowbudget-baseline-update",
        action="store_true",
        help="Write the baseline from this run.",
    )
    add(
        "--flowbudget-report",
        action="append",
        metavar="FILE",
        help="Write a report: .json, .md or .html. Repeatable.",
    )
    add("--flowbudget-examples", type=int, metavar="N", help="Depth of generated checks (100).")
    add("--flowbudget-seed", type=int, metavar="N", help="Seed of generated checks (0).")
    add("--flowbudget-timeout", type=float, metavar="S", help="Seconds of silence allowed (10).")
    parser.addini("flowbudget_impl", "Implementations to check, one a line.", type="linelist")


def pytest_configure(config: pytest.Config) -> None:
    for marker in _MARKERS:
        config.addinivalue_line("markers", marker)
    option = config.option
    if option.flowbudget_impl or config.getini("flowbudget_impl"):
        from pytest_flowbudget._pytest.kit_run import KitRun

        config.pluginmanager.register(KitRun(config), "flowbudget-kit")
    elif (
        option.flowbudget_report or option.flowbudget_baseline or option.flowbudget_baseline_update
    ):
        raise pytest.UsageError("a flowbudget report or baseline needs --flowbudget-impl")
    elif (
        "flowbudget/" in config.args and not (config.invocation_params.dir / "flowbudget").exists()
    ):
        raise pytest.UsageError("flowbudget/ selects the kit's checks, and needs --flowbudget-impl")


@pytest.hookimpl(tryfirst=True)
def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    wanted = "_flowbudget_implementation" in metafunc.fixturenames
    if wanted or metafunc.definition.get_closest_marker("flowbudget_needs"):
        from pytest_flowbudget._pytest.selection import run_once_for_each

        run_once_for_each(metafunc)


def pytest_collection_finish(session: pytest.Session) -> None:
    if any("flowbudget_provider" in getattr(item, "fixturenames", ()) for item in session.items):
        from pytest_flowbudget._application.session import CatchingSession

        CatchingSession.of(session.config)


# Session scope, so that they may be used under hypothesis's @given.


@pytest.fixture(scope="session")
def _flowbudget_implementation(request: pytest.FixtureRequest) -> Implementation:
    from pytest_flowbudget._pytest.selection import selected

    return selected(request.config)[getattr(request, "param", 0)]


@pytest.fixture(scope="session")
def flowbudget_adapter(_flowbudget_implementation: Implementation) -> Any:
    """The adapter of each selected implementation; the reference's if none is selected."""
    return _flowbudget_implementation.adapter


@pytest.fixture(scope="session")
def flowbudget_run(
    _flowbudget_implementation: Implementation, pytestconfig: pytest.Config
) -> Iterator[FlowRunner]:
    """`flowbudget_run(flow, usage={step_id: (in, out)}, *, at=, zone=, world=)` runs a flow."""
    from pytest_flowbudget._pytest.flow_runner import FlowRunner

    if "flow" not in _flowbudget_implementation.kinds:
        pytest.skip(f"{_flowbudget_implementation.name} has no run_flow")
    runner = FlowRunner(_flowbudget_implementation, pytestconfig.option.flowbudget_timeout)
    yield runner
    runner.close()


@pytest.fixture
def journal_snapshot(request: pytest.FixtureRequest) -> Any:
    """`assert journal == journal_snapshot`, for a list of entries or the path of a journal."""
    from pytest_flowbudget._application.snapshots.extension import JournalAssertion

    is_also_used = "snapshot" in request.fixturenames
    return JournalAssertion.like(request.getfixturevalue("snapshot"), is_also_used=is_also_used)


@pytest.fixture
def flowbudget_provider(request: pytest.FixtureRequest) -> FakeProvider:
    """Answers every model request of the test: `script(*replies)`, `journal`, `totals` and more."""
    from pytest_flowbudget._application.session import CatchingSession

    return CatchingSession.of(request.config).current_provider(request.node)
