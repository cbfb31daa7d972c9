"""What of the user's conftest.py, fixtures and warning filters reaches a host, of either kind."""

from pathlib import Path

import pytest

pytestmark = pytest.mark.usefixtures("warm")
ACCEPTANCE = ("-k", "acceptance_2 or own")
SMOKE = Path(__file__).parents[2] / "testdata" / "smoke.scenario.json"
LIBRARY = """
import warnings
from pytest_flowbudget import reference
class Outdated(Warning): pass
is_enforced = False
def run_flow(flow, world):
    warnings.warn("soon gone", Outdated)
    return reference.run_flow(flow if is_enforced else flow | {"budget": "$9999/run"}, world)
"""


@pytest.fixture(params=["fork", pytest.param("spawn", marks=pytest.mark.long)], autouse=True)
def host(request, project):
    project.env["FLOWBUDGET_HOST"] = request.param
    project.write("library.py", LIBRARY)


def test_a_session_fixture_does_not_mend_the_implementation(project):
    project.write("test_own.py", "def test_own(): pass")
    project.write(
        "conftest.py",
        """
        import library, pytest

        @pytest.fixture(autouse=True, scope="session")
        def enforced():
            library.is_enforced = True
        """,
    )
    ran = project.kit("library", *ACCEPTANCE)

    assert (ran.status, ran.verdicts) == (1, {"flow": "fails"})


def test_nor_does_it_mend_an_agent_from_the_hook(project):
    project.write("test_own.py", "def test_own(): pass")
    project.write(
        "conftest.py",
        f"""
        import math, sys, pytest
        sys.path.insert(0, {str(Path(__file__).parents[1] / "calls")!r})
        from plain_agent import Sound, work

        class Mine(Sound):
            zero_means = math.inf

            def run_agent(self, limit, provider):
                work(float(limit.dollars) or Mine.zero_means)

        @pytest.fixture(autouse=True, scope="session")
        def mended():
            Mine.zero_means = 0

        def pytest_flowbudget_adapters(config):
            return {{"mine": Mine}}
        """,
    )

    assert project.kit("mine", "-k", "call.zero or test_own").named("failed") == {"call.zero"}


def test_what_a_conftest_sets_on_import_and_the_users_warning_filters_hold(project):
    project.write("conftest.py", "import library\nlibrary.is_enforced = True")
    project.write(
        "pytest.ini",
        "[pytest]\npythonpath = .\nfilterwarnings =\n  error\n  ignore::library.Outdated\n",
    )
    ran = project.kit("library", "-k", "acceptance_2 or generated_flows", "--flowbudget-examples=5")

    assert (ran.status, [check["outcome"] for check in ran.checks]) == (0, ["passed"] * 2)


def test_a_hook_may_need_pytest_configure_in_a_test_run_but_not_in_a_replay(project):
    project.write(
        "conftest.py",
        """
        from pytest_flowbudget import reference

        def pytest_configure(config):
            config.mine = reference

        def pytest_flowbudget_adapters(config):
            return {"mine": config.mine}
        """,
    )
    replay = project.flowbudget("run", SMOKE, "--impl", "mine")

    assert project.kit("mine", *ACCEPTANCE).status == 0
    assert (replay.status, "no pytest_configure" in replay.stderr) == (2, True)
