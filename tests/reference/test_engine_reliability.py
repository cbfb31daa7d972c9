"""The reference's journal under kills, races and bad disks. FLOWBUDGET_LONG=1: the long form."""

import contextlib
import io
import json
import math
import os
import random
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

from pytest_flowbudget.engine import Attempt, Engine, JournalError, total_spend

LONG = bool(os.environ.get("FLOWBUDGET_LONG"))
STORED = Path(__file__).parents[2] / "testdata" / "v1"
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
    for kill in range(100 if LONG else 5):
        path = tmp_path / f"{kill // 5}.db"  # New ones too, to be killed while they are made.
        process = start(path, "flow", "$1000000/day", 2000, 1)
        process.stdin.write("go\n")
        # Some kills wait for the steps to begin, which on a busy machine none would reach.
        first_lines = [process.stdout.readline() for _ in range(2 * (kill % 2))]
        time.sleep(moments.uniform(0, 0.08))
        with process:
            process.kill()
            started = "".join([*first_lines, *process.stdout]).split()

        completed = {entry["id"] for entry in entries_of(path) if entry["type"] == "step.completed"}
        assert completed >= set(started[:-1])
        checked += len(started[:-1])
    assert checked


@pytest.mark.parametrize("round", range(10 if LONG else 1))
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
        engine._journal._db.execute("PRAGMA max_page_count = 12")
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


# File modes do not bind root, so the program gives that up once it has its imports.
AS_A_USER = """
import io, os, sqlite3, sys, urllib.parse
from pytest_flowbudget.engine import Attempt, Engine, JournalError
if os.getuid() == 0:
    os.chown(".", 65534, 65534)
    os.setuid(65534)
flow = {"name": "flow", "model": "codex-large", "steps": [{"id": "a", "type": "llm"}]}
def new_engine():
    return Engine(lambda step: print("spent") or Attempt(True, 1, 1), "j.db")
def run(engine=None):
    try:
        if engine:
            return print(engine.run(flow).reason)
        with new_engine() as engine:
            print(engine.run(flow).reason)
    except JournalError as error:
        print(str(error).rpartition(": ")[2])
run()
os.chmod("j.db", 0o444)
"""


def as_a_user(program):
    with tempfile.TemporaryDirectory() as folder:  # Only root may enter the parents of tmp_path.
        argv = [sys.executable, "-c", AS_A_USER + program]
        done = subprocess.run(argv, cwd=folder, capture_output=True, text=True, timeout=120)
    assert done.stderr == ""
    return done.stdout.splitlines()[2:]


@pytest.mark.skipif(os.name != "posix", reason="it needs POSIX file modes")
def test_a_read_only_journal_exports_and_runs_again_once_it_is_writable():
    said = as_a_user("""
run()
engine = new_engine()
engine.export(text := io.StringIO())
print(len(text.getvalue().splitlines()), *os.listdir())
run(engine)
os.chmod("j.db", 0o644)
run(engine)
run()
""")

    refused, ran = "the file is read-only", ["spent", "success"]
    assert said == [refused, "4 j.db", refused, *ran, *ran]


@pytest.mark.skipif(os.name != "posix", reason="it needs POSIX file modes")
def test_read_only_files_that_another_reader_left_do_not_stop_the_next_run():
    said = as_a_user("""
reader = sqlite3.connect("j.db")
reader.execute("SELECT * FROM entries").fetchall()
reader.close()
os.chmod("j.db", 0o644)
print(os.access("j.db-shm", os.F_OK), os.access("j.db-shm", os.W_OK))
run()
""")

    assert said == ["True False", "spent", "success"]


def test_the_engine_keeps_its_locks_while_other_connections_come_and_go(tmp_path):
    """Had it opened the file itself, the other process would delete the log under it."""
    path, daily = tmp_path / "j.db", FLOW | {"budget": "$1/day", "steps": FLOW["steps"][:1]}
    with Engine(lambda step: Attempt(True, 100_000, 0), path, now_ms=lambda: 0) as engine:
        reasons = [engine.run(daily).reason]
        engine.export(io.StringIO())
        entries_of(path)
        assert start(path, "other", "$1/day", 0, 0).communicate("go\n") == ("", "")
        reasons += [engine.run(daily).reason for _ in range(4)]
        shutil.copytree(tmp_path, tmp_path / "copy")

    assert reasons == ["success"] * 4 + ["budget_exceeded"]
    assert total_spend(entries_of(tmp_path / "copy" / "j.db"))["dollars"] == 1.2


def test_a_snapshot_of_an_open_journal_costs_the_engine_no_lock(project):
    project.write(
        "test_daily.py",
        """
        import subprocess, sys
        from pytest_flowbudget.engine import Attempt, Engine

        STEPS = [{"id": "a", "type": "llm", "model": "claude-sonnet-4-6"}]
        FLOW = {"name": "flow", "budget": "$1/day", "steps": STEPS}
        VISIT = "from pytest_flowbudget.engine import Engine; Engine(None, 'j.db').close()"

        def test_daily(journal_snapshot):
            with Engine(lambda step: Attempt(True, 100_000, 0), "j.db", now_ms=lambda: 0) as engine:
                reasons = [engine.run(FLOW).reason]
                assert "j.db" == journal_snapshot
                for _ in range(4):
                    subprocess.run([sys.executable, "-c", VISIT], check=True)
                    reasons.append(engine.run(FLOW).reason)
                audit = [sys.executable, "-m", "pytest_flowbudget", "audit", "j.db"]
                assert "5 runs" in subprocess.check_output(audit, text=True)
            assert reasons == ["success"] * 4 + ["budget_exceeded"]
        """,
    )
    ran = project.pytest("--snapshot-update")

    assert (ran.status, "1 passed" in ran.stdout) == (0, True), ran.output


def test_the_audit_of_a_journal_that_is_being_written_misses_no_row(tmp_path, flowbudget):
    with start(tmp_path / "j.db", "flow", "$1000000/day", 5, 10**9) as process:
        try:
            process.stdin.write("go\n")
            steps_begun = 0
            for _ in range(37 if LONG else 5):
                steps_begun += len([process.stdout.readline() for _ in range(20)])
                ran = flowbudget("audit", "j.db", "--json")
                assert ran.status == 0, ran.output
                report = json.loads(ran.stdout)
                assert report["totals"]["tokens_input"] >= 10_000 * (steps_begun - 1)
                # A run is 12 entries, and only the last may be cut short.
                assert report["run_count"] == math.ceil(report["entries"] / 12)
        finally:
            process.kill()


@pytest.mark.parametrize(
    ("fsync", "settings"), [(True, [2, 1]), (False, [1, 1]), ("never", [0, 0])]
)
def test_only_never_gives_up_sqlites_protection_from_a_power_cut(tmp_path, fsync, settings):
    with Engine(None, tmp_path / "j.db", fsync=fsync) as engine:
        names = ("journal_mode", "synchronous", "fullfsync")
        found = [engine._journal._db.execute(f"PRAGMA {name}").fetchone()[0] for name in names]

    assert found == ["wal", *settings]


def test_a_journal_of_the_first_release_keeps_its_day_and_its_columns(tmp_path):
    path = shutil.copy(STORED / "journal.sqlite3", tmp_path)
    before = entries_of(path)
    assert Path(path).read_bytes() == (STORED / "journal.sqlite3").read_bytes()

    with Engine(pytest.fail, path, zone="UTC", now_ms=lambda: before[0]["at_ms"]) as engine:
        result = engine.run(FLOW | {"name": "triage", "budget": "$0.10/day"})

    assert result.journal[-1]["refusal"] == before[-1]["refusal"]
    assert entries_of(path) == before + result.journal
    with contextlib.closing(sqlite3.connect(path)) as db:  # What that release needs, to write on.
        assert db.execute("PRAGMA user_version").fetchone() == (1,)
        assert len(db.execute("SELECT * FROM entries").fetchone()) == 14
