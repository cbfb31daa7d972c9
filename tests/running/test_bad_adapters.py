"""Adapters that are wrong."""

import threading
from pathlib import Path

import pytest

from pytest_flowbudget._harness.watchdog import Watchdog
from pytest_flowbudget._values.errors import Halt

pytestmark = pytest.mark.usefixtures("warm")
SMOKE = Path(__file__).parents[2] / "testdata" / "smoke.scenario.json"
TALLY = "from implementations.tally import Budget\ncreate_budget = Budget\n"
FLOW = "from pytest_flowbudget.reference import run_flow as reference\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("import nothing_like_it", "No module named 'nothing_like_it'"),
        ("def broken(:", "SyntaxError"),
        ("raise SystemExit(0)", "importing it failed"),
        ("x = 1", "none of run_flow, create_guard, create_budget, run_agent and connect"),
        ("def runflow(flow, world): ...", "Rename runflow to run_flow?"),
        ("class Mine:\n    def run_flow(self, flow, world): ...", "select it as adapter.py:Mine"),
        ("def run_flow(flow): ...", "run_flow must be callable as run_flow(flow, world)"),
        ("run_flow = create_guard = lambda a, b: 0", "both run_flow and create_guard"),
        (TALLY + "unsupported = {'dolars'}", "'dolars', which is no feature"),
        (TALLY + "unsupported = 'day'", "unsupported must be names"),
        (TALLY + "prices = {'m': 3}", "prices must be {model: [input, output]}"),
        (TALLY + "refusal_errors = ['Oops']", "refusal_errors must be a tuple of exception types"),
        (TALLY + "unsuported = {'day'}", "Rename it unsupported"),
        (TALLY + "guide = 'missing.md'", "there is none at 'missing.md'"),
    ],
)
def test_an_adapter_that_cannot_be_used_says_why(flowbudget, tmp_path, text, message):
    (tmp_path / "adapter.py").write_text(text)
    ran = flowbudget("run", SMOKE, "--impl", "adapter.py")

    assert (ran.status, "adapter adapter.py" in ran.stderr) == (2, True)
    assert message in ran.stderr
    assert "pytest_flowbudget" not in ran.stderr


def test_under_pytest_that_is_a_usage_error(project):
    project.write("adapter.py", "import nothing_like_it")
    ran = project.kit("adapter.py")

    assert (ran.status, "adapter adapter.py: importing it failed" in ran.stderr) == (4, True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("def run_flow(flow, world): pass", 'run_flow returned NoneType. Return {"refusals"'),
        ("def run_flow(flow, world): return {'journal': []}", "no list under 'refusals'"),
        (
            "def run_flow(f, w): return {'refusals': [], 'journal': ['{}']}",
            "must be a dict with 'type'",
        ),
        ("def create_guard(limit, world): return object()", "with no charge()"),
        ("def create_budget(**options): pass", "returned a NoneType with no consume()"),
    ],
)
def test_a_wrong_shape_gets_one_message_and_no_baseline_excuses_it(project, text, message):
    project.write("adapter.py", text)
    ran = project.kit(
        "adapter.py",
        "--flowbudget-baseline=known.txt",
        "--flowbudget-baseline-update",
        *("-k", "invariant_03 or zero_is_a_limit"),
    )

    assert ran.status == 1
    assert ran.stdout.partition("short test summary")[0].count(message) == 1
    assert len((project.path / "known.txt").read_text().splitlines()) == 1


def test_a_step_in_place_of_its_id_is_the_adapters_mistake_even_if_swallowed(project):
    project.write(
        "adapter.py",
        """
        def run_flow(flow, world):
            try:
                world.perform(flow["steps"][0])
            except Exception:
                return {"refusals": [], "journal": []}
        """,
    )

    assert "take a step's id" in project.kit("adapter.py", "-k", "acceptance_1").stdout


@pytest.mark.parametrize(
    ("typo", "error"),
    [
        ("refrence(flow, world)", "NameError"),
        ("world.preform('s1')", "AttributeError"),
        ("flow['step']", "KeyError"),
        ("reference(flow)", "TypeError"),
    ],
)
def test_a_typo_is_the_adapters_mistake_and_breaks_no_requirement(project, typo, error):
    project.write("adapter.py", f"{FLOW}def run_flow(flow, world): return {typo}")
    ran = project.kit("adapter.py", "-m", "flowbudget_acceptance")

    assert (ran.status, {check["outcome"] for check in ran.checks}) == (1, {"error"})
    assert "run_flow has a mistake of its own" in ran.stdout
    assert error in ran.stdout
    assert "adapter: flow could not be judged" in ran.stdout


def test_so_is_a_misspelt_name_in_a_guards_adapter(project):
    project.write(
        "adapter.py",
        """
        class create_guard:
            def __init__(self, limit, world): ...
            def charge(self, usage): return usage.dollar
            def spent(self): return {"dollars": 0}
        """,
    )
    ran = project.kit("adapter.py", "-k", "gate.under")

    assert (ran.status, ran.named("failed")) == (1, set())
    assert "it has a misspelt name" in ran.stdout
    assert "adapter: guard could not be judged" in ran.stdout


def test_the_kits_folder_without_an_implementation_says_what_to_add(project):
    assert "needs --flowbudget-impl" in project.pytest("flowbudget/").stderr


def test_an_agents_script_that_is_missing_is_named(project):
    ran = project.kit("agent:python3 my_agnet.py {dollars}")

    assert "the script my_agnet.py was not found" in ran.output


def test_the_user_sees_the_implementations_traceback(project):
    project.write("adapter.py", "def price(): return 1 / 0\ndef run_flow(flow, world): price()")
    ran = project.kit("adapter.py", "-k", "acceptance_1")

    assert 'adapter.py", line 1, in price' in ran.stdout
    assert "ZeroDivisionError" in ran.stdout
    assert "pytest_flowbudget" not in ran.stdout


@pytest.mark.parametrize(
    ("misdeed", "message"),
    [("while True: world.perform('s1')", "kept performing s1"), ("sys.exit(0)", "SystemExit")],
)
def test_an_endless_or_raising_engine_fails_that_check_alone(project, misdeed, message):
    project.write(
        "adapter.py",
        f"""
        import sys
        {FLOW}
        def run_flow(flow, world):
            if flow["steps"][0].get("model") == "codex-medium":
                {misdeed}
            return reference(flow, world)
        """,
    )
    ran = project.kit("adapter.py", "-m", "flowbudget_acceptance")

    assert [check["outcome"] for check in ran.checks] == ["failed", *["passed"] * 4]
    assert message in ran.checks[0]["message"]


@pytest.mark.long
def test_a_deadlock_in_a_listener_is_an_advisory(project):
    project.write(
        "adapter.py",
        """
        import threading
        from implementations.tally import Budget
        class create_budget(Budget):
            def consume(self, value):
                with vars(self).setdefault("_lock", threading.Lock()):
                    super().consume(value)
        """,
    )
    ran = project.kit("adapter.py", "--flowbudget-timeout=1")

    assert (ran.status, ran.named("advisory", "failed")) == (0, {"tally.reentrant"})
    assert "in consume" in ran.failure("tally.reentrant")["text"]


def test_a_wait_for_a_child_is_ended_where_there_is_no_alarm():
    def halt():
        raise Halt("overdue at last")

    def wait():
        killed = threading.Event()
        try:
            with Watchdog(0.05).watching(0.05, halt, wake=killed.set):
                killed.wait()
        except Halt as error:
            caught.append(str(error))

    caught = []
    thread = threading.Thread(target=wait, daemon=True)
    thread.start()
    thread.join(30)

    assert caught == ["overdue at last"]
