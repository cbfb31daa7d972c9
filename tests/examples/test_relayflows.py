"""The flows project's engine: each finding by a direct run, and then the kit on it."""

import json
import os
import platform
import shlex
import shutil
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest

HERE = Path(__file__).parent
EXAMPLE = HERE.parents[1] / "examples" / "relayflows"

pytestmark = [
    pytest.mark.long,
    pytest.mark.skipif(
        (sys.platform, platform.machine()) != ("linux", "x86_64") or not shutil.which("npm"),
        reason="the engine is installed with npm, for Linux on x86-64",
    ),
]


@pytest.fixture(scope="module")
def relayflows():
    subprocess.run([EXAMPLE / "set_up.sh"], check=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(EXAMPLE)
        import relayflows
    return relayflows


@pytest.fixture
def run(relayflows, tmp_path):
    """Runs steps one after another, and gives the report and the journal's payloads by type."""

    def run(budget, *steps):
        chain = [
            step | {"id": f"s{n}", "dependsOn": [f"s{n - 1}"] if n else []}
            for n, step in enumerate(steps)
        ]
        spec = {"version": "0.1.0", "name": "flow", "steps": chain}
        header = {} if budget is None else {"budget": budget}
        (tmp_path / "flow.json").write_text(json.dumps(spec | header))
        report = relayflows.flows(tmp_path, "run", "flow.json")
        payloads = defaultdict(list)
        for entry_type, *_, payload in relayflows.journal(tmp_path, report["runId"]):
            payloads[entry_type].append(payload)
        return report, payloads

    with relayflows.daemon(tmp_path):
        yield run


def agent(model="claude-sonnet-4-6", **usage):
    """It costs $0.006, unless its usage is given."""
    usage = {"input_tokens": 1000, "output_tokens": 200} | usage
    result = json.dumps({"type": "result", "is_error": False, "result": "Done.", "usage": usage})
    instruction = shlex.join(["echo", result])
    return {"type": "agent", "cli": "claude", "model": model, "instruction": instruction}


def dollars(payloads):
    return [payload["spend"]["dollars"] for payload in payloads["step.completed"]]


def test_it_stops_past_the_limit_but_writes_no_refusal(run):
    _, payloads = run("$0.005/run", agent(), agent())

    (ending,) = payloads["run.completed"]
    assert (dollars(payloads), ending["completionReason"]) == ([0.006], "budget_exceeded")
    assert set(ending) == {"completionReason", "budget_total", "failed_step_id"}
    assert ending["failed_step_id"] is None


def test_an_empty_header_limits_nothing_and_draws_no_warning(run):
    report, payloads = run({}, agent(), agent())

    assert (report["diagnostics"], dollars(payloads)) == ([], [0.006, 0.006])


def test_an_unpriced_model_runs_unmetered_with_a_warning(run):
    report, payloads = run("$0/run", agent("unpriced-model"), agent("unpriced-model"))

    assert (report["completionReason"], dollars(payloads)) == ("success", [0, 0])
    assert {(d["severity"], d["kind"]) for d in report["diagnostics"]} == {
        ("warning", "budget_unmetered")
    }


def test_runs_share_no_day(run):
    runs = [run("$0.005/day", agent(), agent())[1] for _ in range(2)]

    assert [dollars(payloads) for payloads in runs] == [[0.006], [0.006]]


def test_cached_tokens_are_free(run):
    cached = agent(
        input_tokens=10,
        output_tokens=5,
        cache_read_input_tokens=900_000,
        cache_creation_input_tokens=100_000,
    )
    report, payloads = run("$0.01/run", cached, agent())

    assert (report["diagnostics"], dollars(payloads)) == ([], [0.000105, 0.006])


def test_the_kit_finds_what_the_baseline_lists_and_the_audit_agrees(
    relayflows, project, flowbudget
):
    kept, baseline = project.path / "kept", EXAMPLE / "relayflows.baseline"
    project.env["KEPT_JOURNALS"] = str(kept)
    project.env["PYTHONPATH"] += f"{os.pathsep}{EXAMPLE}"
    project.timeout_s = 3600
    options = [f"--flowbudget-baseline={baseline}", "--flowbudget-strict"]
    ran = project.kit(HERE / "relayflows_keeping_journals.py", *options)
    listed = {line.split()[0] for line in baseline.read_text().splitlines()[1:]}

    def audited(journals):
        audits = (flowbudget("audit", "--json", "--zone=UTC", each) for each in journals)
        return {f["requirement"] for audit in audits for f in json.loads(audit.stdout)["findings"]}

    assert (ran.status, ran.named("known_failure")) == (0, listed), ran.output
    # This engine's journal has no place for a refusal, and a single run cannot show a day.
    forgotten_day = {"window.day", "window.day_admission", "gate.before_retry"}
    in_one_run = listed - {"gate.refusal"} - forgotten_day
    assert audited(kept.glob("*/runs/*.sqlite3")) == in_one_run
    assert audited(kept.iterdir()) == in_one_run | forgotten_day
