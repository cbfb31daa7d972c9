"""The example guard adapters, run through the kit against the real libraries."""

import functools
import json
import subprocess
import sys
from pathlib import Path

import pytest

GUARDS = Path(__file__).parent.parent / "examples" / "guards"
LIBRARIES = ["agentbudget", "agentguard", "pydantic_ai", "tokencap"]
FAILING_CHECK = "test_the_step_that_crossed_keeps_its_full_spend"
PASSING_CHECK = "test_within_the_limit_every_step_runs"


def run_kit(folder, library, baseline, *options):
    """The finished process, and the checks in its JSON report."""
    command = [
        *(sys.executable, "-m", "pytest", "flowbudget/", "-q"),
        f"--flowbudget-impl={GUARDS / f'{library}_adapter.py'}",
        f"--flowbudget-baseline={baseline}",
        "--flowbudget-report=r.json",
        *options,
    ]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300)
    assert (folder / "r.json").exists(), done.stdout + done.stderr
    (implementation,) = json.loads((folder / "r.json").read_text())["implementations"]
    return done, implementation["checks"]


def with_outcome(checks, outcome):
    return [check for check in checks if check["outcome"] == outcome]


def baseline_lines(library):
    lines = (GUARDS / f"{library}.baseline").read_text().splitlines()
    return [line for line in lines if line and not line.startswith("#")]


@pytest.fixture(scope="module")
def whole_run(tmp_path_factory):
    """Every check, once for each library that is asked for."""

    @functools.cache
    def result(library):
        pytest.importorskip(library)
        return run_kit(tmp_path_factory.mktemp(library), library, GUARDS / f"{library}.baseline")

    return result


@pytest.mark.parametrize("library", LIBRARIES)
def test_the_adapter_is_green_against_its_baseline(whole_run, library):
    done, checks = whole_run(library)
    assert done.returncode == 0, done.stdout
    assert with_outcome(checks, "passed")
    assert len(with_outcome(checks, "known_failure")) == len(baseline_lines(library))


@pytest.mark.parametrize(
    ("requirement", "evidence"),
    [
        ("gate.keeps_work", "spent() is $0.000000"),
        ("gate.exact", "the run ended in budget_exceeded"),
        ("preflight.missing_price", "it was charged $0.000000"),
    ],
)
def test_the_report_names_what_agentbudget_breaks(whole_run, requirement, evidence):
    _, checks = whole_run("agentbudget")
    assert any(
        requirement in check["requirements"] and evidence in check["message"]
        for check in with_outcome(checks, "known_failure")
    )


def test_the_agentbudget_adapter_has_at_most_25_lines():
    assert len((GUARDS / "agentbudget_adapter.py").read_text().splitlines()) <= 25


def test_removing_a_baseline_line_fails_the_run(tmp_path):
    pytest.importorskip("agentbudget")
    baseline = tmp_path / "short.baseline"
    kept = [line for line in baseline_lines("agentbudget") if FAILING_CHECK not in line]
    baseline.write_text("\n".join(kept))
    done, checks = run_kit(tmp_path, "agentbudget", baseline, "-k", FAILING_CHECK)
    assert done.returncode == 1, done.stdout
    assert [check["requirements"] for check in with_outcome(checks, "failed")] == [
        ["gate.keeps_work"]
    ]


@pytest.mark.parametrize(
    ("check", "complaint"),
    [(f"{PASSING_CHECK}[dollars]", "now passes"), ("test_that_is_gone", "matches no check")],
)
def test_a_stale_baseline_line_fails_the_run(tmp_path, check, complaint):
    pytest.importorskip("agentbudget")
    baseline = tmp_path / "stale.baseline"
    stale = f"test_gate.py::{check}  gate.under  # no longer true"
    baseline.write_text("\n".join([*baseline_lines("agentbudget"), stale]))
    done, checks = run_kit(tmp_path, "agentbudget", baseline, "-k", PASSING_CHECK)
    assert done.returncode == 1, done.stdout
    assert not with_outcome(checks, "failed")
    assert f"stale baseline line: test_gate.py::{check} {complaint}" in done.stdout
