"""Reading the reference's database when no engine holds it open for long."""

import sqlite3
import subprocess
import sys

import pytest
from sample_journals import SONNET, audit

from pytest_flowbudget.engine import Attempt, Engine

__all__ = ["audit"]
FLOW = {"name": "f", "budget": "$1/day", "model": SONNET, "steps": [{"id": "a", "type": "llm"}]}
WRITER = """
import select, sys
from pytest_flowbudget.engine import Attempt, Engine

flow = {"name": "f", "model": "claude-sonnet-4-6", "steps": [{"id": "a", "type": "llm"}]}
while not select.select([sys.stdin], [], [], 0)[0]:
    with Engine(lambda step: Attempt(True, 0, 20_000), "j.db", fsync=False) as engine:
        engine.run(flow)
    print(flush=True)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="the writer selects on a pipe")
@pytest.mark.parametrize("reads", [3, pytest.param(20, marks=pytest.mark.long)])
def test_a_journal_that_is_opened_and_closed_at_full_speed_is_read_whole(audit, tmp_path, reads):
    argv, counts = [sys.executable, "-c", WRITER], [0]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        try:
            writer.stdout.readline()
            for _ in range(reads):
                ran = audit(tmp_path / "j.db")
                assert ran.status == 0, ran.output
                counts.append(entries := ran.report["entries"])
                assert ran.report["models"][0]["attempts"] == (entries + 1) // 4
        finally:
            writer.communicate()

    assert writer.returncode == 0
    assert counts == sorted(counts)


def test_a_closed_journal_gains_no_side_files(audit, tmp_path):
    with Engine(lambda step: Attempt(True, 0, 20_000), tmp_path / "j.db") as engine:
        engine.run(FLOW)

    assert audit(tmp_path / "j.db").report["entries"] == 4
    assert [path.name for path in tmp_path.iterdir()] == ["j.db"]


def test_a_newer_format_is_refused(audit, tmp_path):
    with Engine(lambda step: Attempt(True, 0, 20_000), tmp_path / "j.db") as engine:
        engine.run(FLOW)
    db = sqlite3.connect(tmp_path / "j.db")
    db.execute("PRAGMA user_version = 2")
    db.close()

    assert "format 2 needs a newer pytest-flowbudget" in audit(tmp_path / "j.db").stderr
