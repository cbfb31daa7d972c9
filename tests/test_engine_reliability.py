"""The reference's journal under kills, races and bad disks. FLOWBUDGET_LONG=1: the long form."""

import contextlib
import io
import json
import os
import random
import sqlite3
import subprocess
import sys
import time

import pytest

from pytest_flowbudget.engine import Attempt, Engine, JournalError, total_spend

LONG = bool(os.environ.get("FLOWBUDGET_LONG"))
ENGINE = """
import os, sys
from pytest_flowbudget.engine import Attempt, Engine
path, name, budget, steps, runs = sys.argv[1:]
def worker(step):
    os.write(1, f"{step['id']}\\n".encode())
    return Attempt(True, 10_000, 2000)
flow = {"name": name, "budget": budget, "model": "claude-sonnet-4-6",
        "steps": [{"id": f"{os.getpid()}-{n}", "type": "llm"} for n in range(int(steps))]}
os.write(1, b"ready\\n")
sys.stdin.readline()
with Engine(worker, path, now_ms=lambda: 1767268800000) as engine:
    for _ in range(int(runs)):
        engine.run(flow)
"""
FLOW = {
    "name": "flow",
    "model": "claude-sonnet-4-6",
    "steps": [{"id": f"s{n}", "type": "llm"} for n in range(200)],
}


def start(*arguments):
    pipe = subprocess.PIPE
    argv = [sys.executable, "-c", ENGINE, *map(str, arguments)]
    process = subprocess.Popen(argv, stdin=pipe, stdout=pipe, stderr=pipe, text=True, bufsize=1)
    assert process.stdout.readline() == "ready\n"
    return process


def entries_of(path):
    with Engine(None, path) as engine:
        engine.export(exported := io.StringIO())
    return [json.loads(line) for line in exported.getvalue().splitlines()]


def test_a_killed_engine_has_stored_every_step_whose_successor_started(tmp_path):
    moments, checked = random.Random(0), 0
    for kill in range(500 if LONG else 15):
        path = tmp_path / f"{kill // 5}.db"  # New ones too, to be killed while they are made.
        process = start(path, "flow", "$1000000/day", 2000, 1)
        process.stdin.write("go\n")
        time.sleep(moments.uniform(0, 0.08))
        process.kill()
        started = process.communicate()[0].split()

        completed = {entry["id"] for entry in entries_of(path) if entry["type"] == "step.completed"}
        assert completed >= set(started[:-1])
        checked += len(started[:-1])
    assert checked


@pytest.mark.parametrize("round", range(20 if LONG else 1))
def test_four_processes_share_one_day(tmp_path, round):
    processes = [start(tmp_path / "j.db", "flow", "$12/day", 10, 30) for _ in range(4)]
    for process in processes:
        process.stdin.write("go\n")
    outputs = [process.communicate() for process in processes]

    assert [errors for _, errors in outputs] == [""] * 4
    entries, performed = entries_of(tmp_path / "j.db"), sum(len(out.split()) for out, _ in outputs)
    assert sum(entry["type"] == "step.completed" for entry in entries) == performed
    assert sum(entry["type"] == "run.completed" for entry in entries) == 4 * 30
    assert 12 < total_spend(entries)["dollars"] <= 12 + 4 * 0.06


def test_a_full_journal_stops_the_run_before_more_is_spent(tmp_path):
    performed = []
    with Engine(
        lambda step: performed.append(step) or Attempt(True, 1, 1), tmp_path / "j.db"
    ) as engine:
        engine._journal._db.execute("PRAGMA max_page_count = 8")
        with pytest.raises(JournalError, match="j.db.*full"):
            engine.run(FLOW)

    spawned = [entry for entry in entries_of(tmp_path / "j.db") if entry["type"] == "step.spawned"]
    assert 0 < len(performed) == len(spawned) < 200


def test_a_read_only_journal_stops_the_run_before_anything_is_spent(tmp_path):
    path = tmp_path / "j.db"
    before = entries_of(path), path.read_bytes()
    with Engine(pytest.fail, path) as engine:
        engine._journal._db.execute("PRAGMA query_only = ON")  # File modes do not bind root.
        with pytest.raises(JournalError, match="j.db.*readonly"):
            engine.run(FLOW)

    assert (entries_of(path), path.read_bytes()) == before


@pytest.mark.parametrize(
    ("statement", "problem"),
    [
        ("PRAGMA user_version = 2", "newer"),
        ("PRAGMA application_id = 7", "not a flowbudget journal"),
    ],
)
def test_a_newer_or_foreign_database_is_refused_and_unharmed(tmp_path, statement, problem):
    path = tmp_path / "j.db"
    entries_of(path)
    with contextlib.closing(sqlite3.connect(path)) as db:
        db.execute(statement)
    before = path.read_bytes()

    with pytest.raises(JournalError, match=problem):
        Engine(pytest.fail, path)
    assert path.read_bytes() == before


def test_a_file_that_is_no_database_is_refused_and_unharmed(tmp_path):
    (tmp_path / "notes.txt").write_text("precious\n" * 50)

    with pytest.raises(JournalError, match="notes.txt.*not a database"):
        Engine(pytest.fail, tmp_path / "notes.txt")
    assert (tmp_path / "notes.txt").read_text() == "precious\n" * 50
