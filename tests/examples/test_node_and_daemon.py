"""The examples, run as a user would run them: the right ones pass, and their twins are caught."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"

needs_node = pytest.mark.skipif(not shutil.which("node"), reason="node is not on PATH")
needs_posix = pytest.mark.skipif(os.name != "posix", reason="the daemon needs TZ and posix_spawn")


def node(name):
    return f"cmd:node {shlex.quote((EXAMPLES / 'node' / name).as_posix())}"


def python(folder, *arguments):
    return subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, text=True)


def run_kit(folder, source, *options, status):
    """The implementation's part of the report."""
    kit = ["flowbudget/", f"--flowbudget-impl={source}", "--flowbudget-report=r.json"]
    result = python(folder, "-m", "pytest", *kit, *options)
    assert result.returncode == status, result.stdout + result.stderr
    (report,) = json.loads((folder / "r.json").read_text("utf-8"))["implementations"]
    return report


def broken(report):
    return [cause["requirement"] for cause in report["causes"]]


@needs_node
def test_the_node_engine_and_tally_conform_with_no_advisory(tmp_path):
    report = run_kit(tmp_path, node("adapter.mjs"), status=0)
    assert report["verdicts"] == {"flow": "conforms", "tally": "conforms"}
    assert broken(report) == []


@needs_node
def test_the_node_engine_with_its_day_in_utc_breaks_local_midnight(tmp_path):
    report = run_kit(tmp_path, node("faulty_engine.mjs"), "-k", "23_or_25_hours", status=1)
    assert report["verdicts"] == {"flow": "fails"}
    assert broken(report) == ["window.local_midnight"]


@needs_node
def test_the_node_tally_fault_is_shrunk_to_three_operations_and_replayed(tmp_path):
    report = run_kit(tmp_path, node("faulty_tally.mjs"), "-k", "generated_operations", status=1)
    assert report["verdicts"] == {"tally": "fails"}
    assert broken(report) == ["tally.clear", "tally.cumulative"]
    failure = report["causes"][0]["failure"]
    operations = [operation["op"] for operation in failure["scenario"]["operations"]]
    assert operations == ["clear", "consume", "start"]

    program, *arguments = shlex.split(failure["replay"])
    assert program == "flowbudget"
    replay = python(tmp_path, "-m", "pytest_flowbudget", *arguments)
    assert replay.returncode == 1, replay.stdout + replay.stderr
    assert failure["text"] in replay.stderr


@needs_posix
def test_the_daemon_passes_all_that_does_not_need_the_kits_clock(tmp_path):
    adapter = EXAMPLES / "daemon" / "adapter.py"
    report = run_kit(tmp_path, adapter, "--flowbudget-examples=10", status=0)
    assert report["verdicts"] == {"flow": "partial"}
    assert broken(report) == []
    assert [gap["why"] for gap in report["not_tested"]] == ["unsupported: clock"]


@needs_posix
def test_the_daemon_with_its_day_in_memory_breaks_durability(tmp_path):
    adapter = EXAMPLES / "daemon" / "faulty_adapter.py"
    report = run_kit(tmp_path, adapter, "-k", "survives_a_restart", status=1)
    assert report["verdicts"] == {"flow": "fails"}
    assert broken(report) == ["window.durable"]
