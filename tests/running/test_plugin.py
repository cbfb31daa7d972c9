"""The kit inside somebody's pytest run."""

import json
import shlex
import sys
from xml.etree import ElementTree

import pytest
from subjects import source_of

from pytest_flowbudget import schemas
from pytest_flowbudget._kinds import KINDS
from pytest_flowbudget._running.catalog import all_checks, checks_for

pytestmark = pytest.mark.usefixtures("warm")
ONE_LINE = "from implementations.tally import Budget as MyBudget\ncreate_budget = MyBudget\n"
ZERO = "flowbudget/test_gate.py::test_zero_is_a_limit"
LONG = pytest.mark.long
OWN_TEST = "def test_own(): pass"


def test_the_reference_conforms_and_the_report_fits_its_schema(project):
    project.is_warm = False
    ran = project.kit("reference", "-W", "error", "--strict-markers", "--flowbudget-examples=10")

    assert (ran.status, ran.verdicts) == (0, {"flow": "conforms", "tally": "conforms"})
    assert "reference: flow conforms\nreference: tally conforms" in ran.stdout
    assert {check["outcome"] for check in ran.checks} == {"passed"}
    assert [path.name for path in project.path.iterdir() if path.name[0] != "."] == ["report.json"]
    schemas.validate("report", ran.report)


@pytest.mark.parametrize(
    "source",
    [
        "adapter.py",
        *(
            pytest.param(s, marks=LONG)
            for s in ("adapter", "pkg.inner:Named", "pkg/inner.py:Named")
        ),
    ],
)
def test_a_one_line_adapter_is_found_in_every_form(project, source):
    project.write("adapter.py", ONE_LINE)
    project.write("pkg/inner.py", f"{ONE_LINE}class Named:\n    create_budget = MyBudget\n")
    ran = project.kit(source, "--flowbudget-examples=5")

    assert (ran.status, ran.verdicts) == (0, {"tally": "conforms"})
    assert "the adapter has no create_token_budget, exports, guide" in ran.stdout


def test_a_name_from_the_hook_is_selected_and_replayed(project):
    project.write(
        "conftest.py",
        """
        import pytest
        from implementations.tally.tally_clear import ClearKeepsTheFiredSignal

        @pytest.hookimpl(optionalhook=True)
        def pytest_flowbudget_adapters(config):
            return {"mine": ClearKeepsTheFiredSignal, "unused": object()}
        """,
    )
    replay = project.kit("mine", "-k", "invariant_04").failure("tally.clear")["replay"]
    replayed, unknown = project.flowbudget(*shlex.split(replay)[1:]), project.kit("yours")

    assert (replayed.status, "tally.clear" in replayed.stderr) == (1, True)
    assert (unknown.status, "(mine, unused)" in unknown.stderr) == (4, True)


def test_the_ini_key_adds_the_kit_only_when_no_path_is_given(project):
    project.write("adapter.py", ONE_LINE)
    project.write("tests/test_own.py", OWN_TEST)
    project.write(
        "pytest.ini",
        "[pytest]\naddopts = -k 'own or invariant_04'\n"
        "flowbudget_impl = adapter.py\npython_functions = test_own\n",
    )

    assert "adapter: tally partial" in project.pytest().stdout
    assert "adapter: tally partial" in project.pytest(cwd=project.path / "tests").stdout
    assert "test_own" not in project.pytest("flowbudget/").stdout
    with_a_path = project.pytest("tests")
    assert (with_a_path.status, "1 passed" in with_a_path.stdout) == (0, True)
    assert "the kit was left out" in with_a_path.stdout


def test_a_selection_may_leave_out_the_kit_only_if_the_ini_key_added_it(project):
    project.write("test_own.py", OWN_TEST)
    project.write("pytest.ini", "[pytest]\nflowbudget_impl = reference\n")
    own = ("-m", "not flowbudget")

    assert project.pytest(*own).status == 0
    assert project.pytest(*own, "--flowbudget-impl=reference").status == 1
    assert project.pytest(*own, "--flowbudget-report=report.json").status == 1


def test_the_flag_adds_the_kit_beside_the_users_tests_and_fixtures(project):
    project.write("test_own.py", OWN_TEST)
    project.write(
        "conftest.py", "import pytest\n@pytest.fixture(autouse=True)\ndef f(tmp_path): yield"
    )
    ran = project.kit("reference", "test_own.py", "-k", "own or acceptance_1", "-v")

    assert "test_own.py::test_own PASSED" in ran.stdout
    assert "flowbudget/test_acceptance.py::test_acceptance_1" in ran.stdout


@pytest.mark.parametrize(
    ("selection", "count"),
    [(["-m", "flowbudget_acceptance"], 5), (["-k", "gate.zero"], 4), ([ZERO], 4)]
    + [
        ([f"{ZERO}[reference-day]"], 1),
        ([f"{ZERO}[day]"], 1),
        (["./flowbudget/test_acceptance.py"], 5),
    ],
)
def test_a_selection_makes_the_verdict_partial(project, selection, count):
    ran = project.kit("reference", *selection)

    assert (ran.status, len(ran.checks), ran.verdicts["flow"]) == (0, count, "partial")
    assert "not tested  deselected" in ran.stdout


@pytest.mark.parametrize("kind", [kind.name for kind in KINDS])
def test_no_check_is_in_a_file_that_its_kind_does_not_load(kind):
    assert list(checks_for([kind])) == [check for check in all_checks() if check.kind_for([kind])]


def test_the_eleven_invariants_are_recognisable(project):
    names = [check["id"] for check in project.kit("reference", "-m", "flowbudget_invariant").checks]

    assert [n for n in range(1, 12) if not any(f"invariant_{n:02}" in name for name in names)] == []


def test_a_node_id_that_matches_nothing_is_a_usage_error(project):
    ran = project.kit("reference", f"{ZERO}x")

    assert (ran.status, "no flowbudget check matches" in ran.stderr) == (4, True)


def test_a_run_in_which_no_check_passed_is_never_green(project):
    project.write("test_own.py", OWN_TEST)
    project.write("adapter.py", ONE_LINE)
    ran = project.kit("adapter.py", "-k", "test_own or invariant_01")

    assert (ran.status, ran.verdicts) == (1, {"tally": "fails"})
    assert "passed no check at all" in ran.stdout


@LONG
def test_x_lf_and_junit(project):
    faulty = source_of("ClearKeepsTheFiredSignal")
    first = project.kit(faulty, "--junitxml=junit.xml")
    failed = {check["id"] for check in first.checks if check["outcome"] == "failed"}
    failures = ElementTree.parse(project.path / "junit.xml").findall(".//failure")

    assert len(failures) == len(failed) > 1
    assert "tally.clear" in failures[0].text
    assert {check["id"] for check in project.kit(faulty, "--lf").checks} == failed
    assert [c["outcome"] for c in project.kit(faulty, "-x").checks].count("failed") == 1


def test_one_fault_is_told_once_with_no_traceback_of_ours(project):
    ran = project.kit(source_of("FailedAttemptIsFree"), "-k", "failed_attempts")

    assert ran.status == 1
    assert ran.stdout.partition("short test summary")[0].count("replay: flowbudget run") == 1
    assert "pytest_flowbudget" not in ran.stdout
    assert ran.named("failed") == {"spend.retries"}


def test_an_advisory_fails_the_run_only_when_strict(project):
    faulty = source_of("ListenersChargeIsLost")
    lenient = project.kit(faulty, "--flowbudget-examples=5")
    strict = project.kit(faulty, "--flowbudget-strict", "-k", "may_use_its_budget")

    assert (lenient.status, strict.status) == (0, 1)
    assert (lenient.verdicts, lenient.named("advisory")) == (
        {"tally": "conforms"},
        {"tally.reentrant"},
    )
    assert "advisory    tally.reentrant" in lenient.stdout


def test_a_fault_at_midnight_is_an_advisory_that_lets_spend_through(project):
    ran = project.kit(source_of("GuardKeepsItsFirstDay"), "-k", "past_midnight")

    assert ran.status == 0
    assert ran.report["implementations"][0]["leaking_advisories"] == ["window.mid_run"]


def test_an_unsupported_feature_is_listed_and_makes_the_verdict_partial(project):
    project.write("adapter.py", ONE_LINE + "unsupported = {'clear'}")
    ran = project.kit("adapter.py", "--flowbudget-examples=5")

    assert (ran.status, ran.verdicts) == (0, {"tally": "partial"})
    assert "tally.clear" in ran.named("unsupported")
    assert "not tested  unsupported: clear" in ran.stdout


def test_several_implementations_each_get_a_verdict(project):
    project.write("a/adapter.py", ONE_LINE)
    project.write(
        "b/adapter.py",
        ONE_LINE.replace("= MyBudget", "= lambda **o: MyBudget(**o | {'max': 7})"),
    )
    ran = project.kit("a/adapter.py", "--flowbudget-impl=b/adapter.py", "-k", "invariant_03")

    assert "adapter: tally partial\nadapter2: tally fails" in ran.stdout


@LONG
def test_a_fault_of_four_operations_is_shrunk_to_them_and_replayed(project):
    ran = project.kit(
        source_of("FiresLateAfterClearThenStart"),
        "-m",
        "flowbudget_property",
        "--flowbudget-examples=1500",
    )
    (cause, *_) = ran.report["implementations"][0]["causes"]
    arguments = shlex.split(cause["failure"]["replay"])[1:]
    replayed = project.flowbudget(*arguments)

    assert len(json.loads((project.path / arguments[1]).read_text())["operations"]) == 4
    assert (replayed.status, replayed.stderr.strip()) == (1, cause["failure"]["text"])
    assert project.flowbudget(*arguments[:2]).status == 0


def test_a_flow_fault_is_shrunk_and_replayed(project):
    failure = project.kit(
        source_of("DayInUtc"), "-k", "generated_days", "--flowbudget-examples=30"
    ).failure("window.local_midnight")
    replayed = project.flowbudget(*shlex.split(failure["replay"])[1:])

    assert sum(len(run["flow"]["steps"]) for run in failure["scenario"]["runs"]) <= 3
    assert (replayed.status, "window.local_midnight" in replayed.stderr) == (1, True)
    assert json.loads(replayed.stdout.splitlines()[0])["type"] == "run.started"


@LONG
def test_generated_examples_follow_the_seed_and_not_the_users_project(project):
    project.is_warm = False  # It needs hypothesis's own plugin.
    project.write(
        "adapter.py",
        f"""
        from pytest_flowbudget.reference import run_flow as reference
        def run_flow(flow, world):
            with open({str(project.path / "log")!r}, "a") as log:
                print(flow, file=log)
            return reference(flow, world)
        """,
    )

    def flows(*options):
        (project.path / "log").unlink(missing_ok=True)
        project.kit("adapter.py", "-m", "flowbudget_property", "--flowbudget-examples=20", *options)
        return (project.path / "log").read_text()

    default = flows()
    project.write(
        "conftest.py",
        """
        import hypothesis
        CONSTANTS = [1234, 56789, 0.5, "text"]
        hypothesis.settings.register_profile("theirs", max_examples=1, phases=[], deadline=1)
        hypothesis.settings.load_profile("theirs")
        """,
    )
    assert flows("--hypothesis-seed=5") == default != flows("--flowbudget-seed=1")


@pytest.mark.parametrize(
    "option",
    ["--flowbudget-examples=0", "--flowbudget-timeout=0", "--flowbudget-report=r.txt"]
    + ["--flowbudget-baseline=missing.txt", "--flowbudget-baseline-update"],
)
def test_a_bad_option_is_a_usage_error(project, option):
    ran = project.kit("reference", option)

    assert (ran.status, "Traceback" in ran.output) == (4, False)


def test_unused_the_plugin_imports_nothing_heavy(project):
    project.write(
        "test_own.py",
        """
        import sys
        def test_own():
            heavy = ("pytest_flowbudget.", "jsonschema", "jinja2")
            loaded = {name for name in sys.modules if name.startswith(heavy)}
            assert loaded == {"pytest_flowbudget.plugin", "pytest_flowbudget.hookspecs"}
        """,
    )

    assert project.run(sys.executable, "-m", "pytest").status == 0


def test_an_endless_time_out_is_accepted(project):
    assert project.kit("reference", "-k", "acceptance_1", "--flowbudget-timeout=inf").status == 0
