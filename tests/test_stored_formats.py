"""testdata/v1 and v2 have what each release stored. They are never edited, and must always open."""

import io
import json
import shutil
from pathlib import Path

import pytest
from subjects import source_of

from pytest_flowbudget import reference, schemas
from pytest_flowbudget._harness.context import Settings
from pytest_flowbudget._harness.implementation import Implementation
from pytest_flowbudget._kinds import KINDS
from pytest_flowbudget._kinds.steps.context import StepContext
from pytest_flowbudget._kinds.steps.scenario_json import from_json, to_json
from pytest_flowbudget._running.catalog import all_checks
from pytest_flowbudget._running.runner import Runner
from pytest_flowbudget.engine import Attempt, Engine

pytestmark = pytest.mark.usefixtures("scratch_in_memory")
ROOT = Path(__file__).parent.parent
V1, V2 = ROOT / "testdata" / "v1", ROOT / "testdata" / "v2"


@pytest.mark.parametrize("name", ["journal.sqlite3", "journal.jsonl"])
def test_a_journal_is_audited(flowbudget, name):
    ran = flowbudget("audit", V1 / name, "--json", "--zone", "UTC")

    assert (ran.status, json.loads(ran.stdout)["totals"]["dollars"]) == (0, 0.12)


def test_a_parallel_resumed_and_cached_journal_is_audited(flowbudget):
    ran = flowbudget("audit", V2 / "journal.jsonl", "--json", "--zone", "UTC")

    assert (ran.status, json.loads(ran.stdout)["totals"]["dollars"]) == (0, 0.16995)


def test_the_engine_goes_on_from_a_stored_journal(tmp_path):
    flow = {
        "name": "triage",
        "budget": "$0.10/day",
        "steps": [{"id": "a", "type": "deterministic"}],
    }
    path = shutil.copy(V1 / "journal.sqlite3", tmp_path)
    with Engine(lambda step: Attempt(), path, zone="UTC", now_ms=lambda: 1768482000000) as engine:
        engine.export(exported := io.StringIO())

        assert exported.getvalue() == (V1 / "journal.jsonl").read_text()
        assert engine.run(flow).reason == "budget_exceeded"


@pytest.mark.parametrize(
    ("name", "right", "faulty"),
    [("flow", "Engine", "DayInUtc"), ("guard", "GuardAdapter", "GuardDayForgetsTokens")]
    + [("tally", "TallyAdapter", "ClearKeepsTheFiredSignal")],
)
def test_a_scenario_is_replayed(flowbudget, name, right, faulty):
    path = V1 / f"{name}.scenario.json"

    assert [
        flowbudget("run", path, "--impl", source_of(each)).status for each in (right, faulty)
    ] == [0, 1]


def test_a_parallel_resumed_and_cached_scenario_opens_whole_and_is_replayed(flowbudget):
    path = V2 / "flow.scenario.json"

    assert to_json(from_json(json.loads(path.read_text()))) == json.loads(path.read_text())
    assert flowbudget("run", path).status == 0


@pytest.mark.parametrize("release", [V1, V2, ROOT / "testdata" / "v3"], ids=["v1", "v2", "v3"])
def test_a_snapshot_still_matches(project, release):
    folder = shutil.copytree(release / "snapshot", project.path / "snapshot")
    shutil.copy(ROOT / "tests" / "apps" / "plain_requests.py", folder)

    assert "1 snapshot passed" in project.pytest(cwd=folder).stdout


def test_a_snapshot_of_format_2_says_why_it_may_differ_and_an_update_rewrites_it(project):
    folder = shutil.copytree(V2 / "snapshot", project.path / "snapshot")
    shutil.copy(ROOT / "tests" / "apps" / "plain_requests.py", folder)
    amber = folder / "__snapshots__" / "test_stored.ambr"
    stored = amber.read_text()
    amber.write_text(stored.replace("1000", "900"))
    assert "the estimate has changed since" in project.pytest(cwd=folder).stdout

    amber.write_text(stored)
    project.pytest("--snapshot-update", cwd=folder)
    assert "format 3" in amber.read_text()


@pytest.mark.parametrize("release", [V1, V2], ids=["v1", "v2"])
def test_a_baseline_still_excuses(project, release):
    faulty = source_of("ClearKeepsTheFiredSignal")
    ran = project.kit(
        faulty,
        f"--flowbudget-baseline={release / 'baseline.txt'}",
        "-k",
        "invariant_04 or invariant_03",
    )

    assert (ran.status, ran.named("known_failure")) == (0, {"tally.clear"})


def test_a_report_still_fits_the_schema():
    report = json.loads((V1 / "report.json").read_text())

    schemas.validate("report", report)
    assert report["version"] == 1


def test_the_shipped_acceptance_scenarios_are_those_that_the_checks_play(monkeypatch):
    played, examine = [], StepContext.examine
    monkeypatch.setattr(
        StepContext, "examine", lambda kit, each: played.append(each) or examine(kit, each)
    )
    runner = Runner(Implementation(reference, "reference", KINDS), Settings(), 60)
    for check in all_checks():
        if check.marker == "flowbudget_acceptance":
            runner.run(check)

    shipped = sorted((ROOT / "conformance" / "acceptance").glob("*.scenario.json"))
    assert [json.loads(path.read_text()) for path in shipped] == list(map(to_json, played))
