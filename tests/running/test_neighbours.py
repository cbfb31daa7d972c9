"""The kit gives the same results whatever pytest it finds itself in."""

import json
import shlex
import sys

import pytest
from conftest import Project
from subjects import source_of

from pytest_flowbudget._pytest import replays

SUBJECTS = [
    "reference",
    source_of("DayInUtc"),
    source_of("AsyncTally"),
    source_of("ListenersChargeIsLost"),
]
SOME = "acceptance_2 or invariant_06 or midnight_to and west or listener or generated_operations"
LONG = pytest.mark.long


def outcomes(project, *options):
    """With every installed plugin loaded: pytest-asyncio, anyio, pytest-timeout, pytest-cov."""
    ran = project.run(
        *(sys.executable, "-m", "pytest", "-o", "asyncio_default_fixture_loop_scope=function"),
        *(f"--flowbudget-impl={subject}" for subject in SUBJECTS),
        *("-k", SOME, "--flowbudget-examples=10"),
        *("--flowbudget-report=r.json", *options),
    )
    assert ran.status == 1, ran.output
    return json.loads((project.path / "r.json").read_text())["implementations"]


@pytest.fixture(scope="module")
def usual(tmp_path_factory):
    return outcomes(Project(tmp_path_factory.mktemp("usual")))


@pytest.mark.parametrize(
    "options",
    [
        "--random-order --random-order-bucket=global -W error --strict-markers",
        "-n 2 --import-mode=importlib",
        "--import-mode=append --asyncio-mode=auto --timeout=200 --cov=implementations",
        "-s -p no:cacheprovider --timeout=200 --timeout-method=thread",
    ],
)
@LONG
def test_beside_other_plugins_and_options(project, usual, options):
    assert outcomes(project, *options.split()) == usual


@LONG
@pytest.mark.parametrize("zone", ["Pacific/Kiritimati", "America/St_Johns"])
def test_in_any_machine_zone(project, usual, zone):
    project.env["TZ"] = zone

    assert outcomes(project) == usual


def test_where_the_project_cannot_be_written_a_replay_goes_elsewhere(project, warm):
    project.write(replays._FOLDER, "a file in the way, which binds root too")
    ran = project.kit(source_of("ClearKeepsTheFiredSignal"), "-k", "invariant_04")
    arguments = shlex.split(ran.failure("tally.clear")["replay"])[1:]

    assert project.flowbudget(*arguments).status == 1


def test_from_a_read_only_folder(project, warm):
    folder = project.path / "frozen"
    folder.mkdir(mode=0o555)
    ran = project.pytest(
        "--flowbudget-impl=reference",
        "-k",
        SOME,
        "--flowbudget-examples=1",
        "-p",
        "no:cacheprovider",
        cwd=folder,
    )

    assert ran.status == 0
    assert [path.name for path in folder.iterdir() if path.name != ".hypothesis"] == []
