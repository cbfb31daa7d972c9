"""`flowbudget run`, `explain` and `init`."""

import json
import shlex
import shutil
from pathlib import Path

import pytest
from subjects import source_of

from pytest_flowbudget.conformance.requirements import REQUIREMENTS

pytestmark = pytest.mark.usefixtures("warm")
SMOKE = Path(__file__).parents[2] / "testdata" / "smoke.scenario.json"
TALLY = {"version": 1, "kind": "tally", "max": 100, "operations": [{"op": "start"}]}


def test_the_smoke_scenario_prints_its_journal(flowbudget):
    ran = flowbudget("run", SMOKE)
    *_, ending = map(json.loads, ran.stdout.splitlines())

    assert (ran.status, ran.stderr) == (0, "no findings on reference\n")
    assert ending["refusal"]["totals"]["dollars"] == 0.01215


@pytest.mark.parametrize(
    ("name", "status"), [("FailedAttemptIsFree", 1), ("GuardAdapter", 0), ("TallyAdapter", 2)]
)
def test_it_runs_on_any_implementation_of_the_right_kind(flowbudget, name, status):
    assert flowbudget("run", SMOKE, "--impl", source_of(name)).status == status


def test_a_total_that_keeps_yesterday_is_a_should_after_a_step_that_spans_midnight(
    flowbudget, tmp_path
):
    def run(at, *attempts):
        usage = {f"s{number}": [attempt] for number, attempt in enumerate(attempts, 1)}
        steps = [{"id": id, "type": "llm", "model": "claude-opus-4-7"} for id in usage]
        flow = {"name": "flow", "budget": "$1/day", "steps": steps}
        return {"at": f"2026-03-10T{at}+00:00", "flow": flow, "usage": usage}

    def used(tokens, ms=0):
        return {"ok": True, "tokens_input": tokens, "tokens_output": 0, "wallclock_ms": ms}

    runs = [run("12:00:00", used(1000)), run("23:59:59", used(9000, 2000), used(10**6), used(1))]
    scenario = {"version": 1, "kind": "flow", "zone": "UTC", "runs": runs}
    (tmp_path / "s.json").write_text(json.dumps(scenario))
    ran = flowbudget("run", "s.json", "--impl", source_of("RunKeepsItsFirstDay"))

    assert [id for id in REQUIREMENTS if f"{id}:" in ran.stderr] == ["window.mid_run"]


def test_a_kill_is_not_blamed_for_the_step_in_which_it_came(flowbudget, tmp_path):
    def run(*tokens):
        usage = {
            f"s{number}": [{"ok": True, "tokens_input": each, "tokens_output": 0}]
            for number, each in enumerate(tokens, 1)
        }
        steps = [{"id": id, "type": "llm", "model": "claude-opus-4-7"} for id in usage]
        return {"flow": {"name": "flow", "budget": "$1/day", "steps": steps}, "usage": usage}

    runs = [run(10**6), run(0, 0) | {"kill_at": 2}]
    (tmp_path / "s.json").write_text(json.dumps({"version": 1, "kind": "flow", "runs": runs}))
    ran = flowbudget("run", "s.json", "--impl", source_of("DayLimitIsPerRun"))

    assert [id for id in REQUIREMENTS if f"{id}:" in ran.stderr] == ["window.day"]


def test_how_a_scenario_was_saved_does_not_matter(flowbudget, tmp_path):
    resaved = json.dumps(json.loads(SMOKE.read_text()), indent="\t", sort_keys=True)
    (tmp_path / "s.json").write_bytes(("\ufeff\n" + resaved).replace("\n", "\r\n\r\n").encode())

    assert (
        "spend.retries"
        in flowbudget("run", "s.json", "--impl", source_of("FailedAttemptIsFree")).stderr
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "s.json:1: broken JSON"),
        (
            SMOKE.read_text().replace('"agent"', '"agnet"'),
            "s.json:13: at $.runs[0].flow.steps[1].type",
        ),
        (
            SMOKE.read_text().replace('"label": [', '"lable": ['),
            "s.json:22: the usage names 'lable'",
        ),
        (SMOKE.read_text().replace("1500", "NaN"), "s.json:20: NaN is not"),
        (
            SMOKE.read_text().replace('"runs"', '"zone": "Mars", "runs"'),
            "s.json:5: 'Mars' is no IANA zone",
        ),
        (
            SMOKE.read_text().replace('"flow": {', '"at": "noon", "flow": {'),
            "s.json:7: Invalid isoformat",
        ),
        (json.dumps(TALLY | {"version": 4}), "needs a newer"),
        (json.dumps(TALLY | {"operations": [{"op": "abort_parent"}]}), 'needs "parent"'),
        ("[" * 5000, "nested deeper"),
        (" " * 5_000_000, "larger than the limit"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_bad_scenario_exits_with_2_and_says_where(flowbudget, tmp_path, text, message):
    (tmp_path / "s.json").write_text(text)
    ran = flowbudget("run", "s.json")

    assert (ran.status, message in ran.stderr) == (2, True), ran.stderr


def test_explain(flowbudget):
    listed, one, typo = (
        flowbudget("explain"),
        flowbudget("explain", "gate.zero"),
        flowbudget("explain", "gate.zeor"),
    )

    assert [line.split()[0] for line in listed.stdout.splitlines()] == list(REQUIREMENTS)
    assert "Zero is a limit" in one.stdout
    assert "test_gate.py::test_zero_is_a_limit[day]" in one.stdout
    assert "how to mend it:\n  Usually" in flowbudget("explain", "tally.clear").stdout
    assert (typo.status, "gate.zero" in typo.stderr) == (2, True)


@pytest.mark.parametrize("kind", ["flow", "guard", "tally"])
@pytest.mark.parametrize(
    "node", [[], pytest.param(["--node"], marks=pytest.mark.long)], ids=["python", "node"]
)
def test_an_unfilled_scaffold_says_what_to_fill_in(project, flowbudget, kind, node):
    if node and not shutil.which("node"):
        pytest.skip("node is not installed")
    command = flowbudget("init", kind, *node).stdout.partition("then run: pytest ")[2]
    ran = project.pytest(*shlex.split(command), "-k", "invariant_02 or zero_is_a_limit")

    assert (ran.status, ": fill in " in ran.stdout) == (1, True)


def test_init_overwrites_nothing(flowbudget, tmp_path):
    assert (
        flowbudget("init", "tally", "--node").status
        == flowbudget("init", "flow", "--node").status
        == 0
    )
    (tmp_path / "flowbudget.mjs").write_text("mine")

    assert (
        flowbudget("init", "guard", "--node").status
        == flowbudget("init", "tally", "--node").status
        == 2
    )
    assert (tmp_path / "flowbudget.mjs").read_text() == "mine"
    assert not (tmp_path / "guard_adapter.mjs").exists()
