"""Agents and clients are ordinary kinds: all that works for the others works for them."""

import re
import shlex

import pytest
from call_verdicts import PLAIN_AGENT, ROOT, alarms, command, named, passed, results

from pytest_flowbudget._running.catalog import checks_for
from pytest_flowbudget.conformance.requirements import REQUIREMENTS

SOUND, LEAKY = f"{PLAIN_AGENT}:Sound", f"{PLAIN_AGENT}:NeverStops"
CALL_REQUIREMENTS = [id for id in REQUIREMENTS if id.startswith("call.")]


@pytest.mark.long
def test_a_failure_is_reported_and_its_replay_line_works(project, flowbudget):
    pages = ["--flowbudget-report=report.md", "--flowbudget-report=report.html"]
    ran = project.kit(command(PLAIN_AGENT, "{dollars} never-stops"), "-k", "call.stops", *pages)
    (line,) = re.findall(r"^replay: flowbudget (.*)", ran.stdout, re.M)
    *replay, source = shlex.split(line)
    again, mended = flowbudget(*replay, source), flowbudget(*replay, SOUND)

    assert (ran.status, ran.verdicts, ran.named("failed")) == (
        1,
        {"agent": "fails"},
        {"call.stops"},
    )
    assert (again.status, mended.status) == (1, 0)
    reports = [(project.path / name).read_text() for name in ("report.md", "report.html")]
    for text in (ran.stdout, again.stderr, *reports):
        assert "never stopped: no bound" in text


@pytest.mark.long
def test_a_baseline_excuses_a_leak_until_it_is_mended(project):
    baseline = "--flowbudget-baseline=known.txt"
    project.kit(LEAKY, baseline, "--flowbudget-baseline-update")
    excused, mended = project.kit(LEAKY, baseline), project.kit(SOUND, baseline)

    assert (excused.status, excused.named("known_failure")) == (0, {"call.stops"})
    assert (mended.status, "stale" in mended.stdout) == (1, True)


@pytest.mark.long
def test_xdist_gives_the_same_results(project):
    alone, shared = project.kit(SOUND), project.kit(SOUND, "-n", "2")

    assert alone.verdicts == shared.verdicts == {"agent": "conforms"}
    assert {c["id"]: c["outcome"] for c in alone.checks} == {
        c["id"]: c["outcome"] for c in shared.checks
    }


def test_a_quick_run_is_partial_at_best(project):
    ran = project.kit(SOUND, "-m", "flowbudget_quick")

    assert (ran.status, ran.verdicts) == (0, {"agent": "partial"})
    assert {"call.under", "call.stops", "call.adds_up"} <= ran.named("passed")


@pytest.mark.long
def test_each_kind_of_one_adapter_has_its_own_verdict(project):
    project.env["PYTHONPATH"] = str(PLAIN_AGENT.parent)
    project.write(
        "both.py",
        """
        from plain_agent import Sound
        from pytest_flowbudget.budget import Budget as create_budget

        unsupported, prices, run_agent = Sound.unsupported, Sound.prices, Sound().run_agent

        def connect(limit, provider):
            return provider.url
        """,
    )
    ran = project.kit("both.py", "-k", "call.stops or invariant_04")

    assert ran.verdicts == {"agent": "partial", "client": "fails", "tally": "partial"}


def test_an_older_adapter_keeps_its_own_connect_and_the_users_environment(tmp_path, monkeypatch):
    from pytest_flowbudget._running.loading import load

    monkeypatch.setenv("OPENAI_API_KEY", "decoy")
    path = tmp_path / "older_adapter.py"
    path.write_text(
        "import os\nfrom pytest_flowbudget.budget import Budget as create_budget\n"
        "key = os.environ['OPENAI_API_KEY']\ndef connect(database): pass\n"
    )
    implementation = load(str(path), {})

    assert (list(implementation.kinds), implementation.member("key")) == (["tally"], "decoy")


def test_a_command_gets_its_limit_its_files_and_no_shell(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "task.txt").write_text("the task")
    (tmp_path / "echo.py").write_text(
        "import sys\nprint(sys.argv[1:4], open(sys.argv[4]).read(), repr(sys.stdin.read()))"
    )
    source = command("echo.py", "--max={tokens} {url} '$HOME; ls' task.txt")
    (result,) = results(source, "call.stops").values()

    shown = r"\['--max=\d+', 'http://127.0.0.1:\d+', '\$HOME; ls'\] the task ''"
    assert re.search(shown, result.message)


@pytest.mark.long
def test_an_agent_that_hangs_at_its_limit_breaks_stops():
    import time

    import plain_agent

    class Hangs(plain_agent.Sound):
        def run_agent(self, limit, provider):
            super().run_agent(limit, provider)
            time.sleep(600)

    found = results(Hangs, "call.stops", timeout_s=2)

    assert named(found) == {"call.stops"}
    assert "hung: it neither ended nor refused" in str(alarms(found))


@pytest.mark.parametrize("id", CALL_REQUIREMENTS)
def test_explain_says_how_to_mend_it(flowbudget, id):
    words = " ".join(flowbudget("explain", id).stdout.split())

    assert REQUIREMENTS[id].mend
    assert REQUIREMENTS[id].mend in words
    assert "test_call_" in words


@pytest.mark.parametrize(("kind", "member"), [("agent", "run_agent"), ("client", "connect")])
@pytest.mark.long
def test_init_writes_an_adapter_that_says_what_to_fill_in(flowbudget, kind, member):
    assert flowbudget("init", kind).status == 0
    result, *_ = results(f"{kind}_adapter.py", "call.stops").values()

    assert (result.outcome, f"fill in {member}" in result.message) == ("error", True)


@pytest.mark.long
@pytest.mark.parametrize(
    ("kind", "never_uses"),
    [("client", {"call.restart"}), ("agent", {"call.restart", "call.tiers"})],
)
def test_a_sound_example_passes_every_check(kind, never_uses):
    found = results(str(ROOT / "examples" / "sound" / f"sound_{kind}.py"))

    assert alarms(found) == {}
    assert passed(found) == {check.requirements[0] for check in checks_for([kind])} - never_uses


@pytest.mark.long
def test_the_sound_agent_conforms_as_a_command(project):
    script = ROOT / "examples" / "sound" / "sound_agent.py"
    source = command(script, "--max-cost {dollars} --model {openai_model}").replace(" -S ", " ")
    ran = project.kit(source, "--flowbudget-strict")

    assert (ran.status, ran.verdicts) == (0, {"agent": "conforms"})
