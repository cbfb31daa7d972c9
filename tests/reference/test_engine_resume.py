"""Resuming the reference after a wait or a kill. FLOWBUDGET_LONG=1: 500 kills of each flow."""

import contextlib
import json
import os
import shutil
import sqlite3
import subprocess
import sys
from collections import Counter

import pytest

from pytest_flowbudget import schemas
from pytest_flowbudget.engine import Attempt, Engine, ResumeError, total_spend

LONG = bool(os.environ.get("FLOWBUDGET_LONG"))
DAY_MS = 86_400_000


def flow(ids, budget="$100/run", **needs):
    """Capital letters are waits."""
    steps = [{"id": id, "type": "wait" if id.isupper() else "llm"} for id in ids]
    for step in steps:
        if step["id"] in needs:
            step["needs"] = list(needs[step["id"]])
    return {"name": "flow", "budget": budget, "model": "claude-sonnet-4-6", "steps": steps}


class Bench:
    """Steps cost six cents and a second. A kill is a copy of the folder, made inside a step."""

    def __init__(self, tmp_path):
        self.folder, self.performed, self.now_ms = tmp_path / "0", "", 0
        self.folder.mkdir()

    def engine(self, worker=None):
        options = {"zone": "UTC", "now_ms": lambda: self.now_ms, "fsync": "never", "max_workers": 1}
        return Engine(worker or self.perform, self.folder / "j.db", **options)

    def perform(self, step):
        self.performed += step["id"]
        self.now_ms += 1000
        return Attempt(True, 10_000, 2000)

    def run(self, flow):
        with self.engine() as engine:
            return engine.run(flow)

    def resume(self, flow, run_id=None):
        with self.engine() as engine:
            return engine.resume(flow, run_id)

    def kill(self, act, flow, at):
        copy = self.folder.with_name(f"{self.folder.name}0")

        def worker(step):
            attempt = self.perform(step)
            if step["id"] == at:
                shutil.copytree(self.folder, copy)
                raise InterruptedError
            return attempt

        with self.engine(worker) as engine, pytest.raises(InterruptedError):
            act(engine, flow)
        self.folder = copy


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


def test_a_wait_parks_the_run_and_time_spent_parked_is_free(bench):
    timed = flow("aWbXc", {"wallclock": "2s"})
    results = [bench.run(timed)]
    for _ in range(2):
        bench.now_ms += DAY_MS
        results.append(bench.resume(timed))

    assert [result.reason for result in results] == ["parked", "parked", "success"]
    assert (bench.performed, total_spend(results[2].journal)["wallclock_ms"]) == ("abc", 3000)
    assert results[2].journal[:5] == results[0].journal
    assert [(e["type"], e.get("id")) for e in results[2].journal[3:7]] == [
        ("step.spawned", "W"),
        ("run.parked", None),
        ("run.resumed", None),
        ("step.completed", "W"),
    ]
    assert {entry["run_id"] for entry in results[2].journal} == {results[0].run_id}
    assert os.listdir(bench.folder) == ["j.db"]
    for entry in results[2].journal:
        schemas.validate("journal-entry", entry)


def test_other_branches_finish_before_the_run_parks(bench):
    branches = flow("WaXbcd", W="", X="", c="")

    assert (bench.run(branches).journal[-1]["steps"], bench.performed) == (["W", "X"], "cd")
    assert (bench.resume(branches).reason, bench.performed) == ("success", "cdab")


def test_resuming_after_a_kill_never_passes_a_wait(bench):
    gated = flow("Wab", b="")
    bench.kill(Engine.run, gated, at="b")

    assert (bench.resume(gated).reason, bench.performed) == ("parked", "bb")


def test_over_the_limit_a_wait_is_refused(bench):
    assert bench.run(flow("aWb", "$0.01/run")).reason == "budget_exceeded"


@pytest.mark.parametrize("budget", ["$0.18/run", "$0.18/day", {"tokens": 36_000}])
def test_earlier_spend_counts_once_however_often_the_run_is_resumed(bench, budget):
    limited = flow("abcde", budget)
    bench.kill(Engine.run, limited, at="b")
    bench.kill(Engine.resume, limited, at="c")
    bench.kill(Engine.resume, limited, at="c")
    result = bench.resume(limited)

    refusal = result.journal[-1]["refusal"]
    assert (bench.performed, refusal["step"], refusal["totals"]["dollars"]) == (
        "abbcccd",
        "d",
        0.24,
    )
    crashed = [entry for entry in result.journal if entry.get("crashed")]
    assert [(e["id"], e["attempt"], e["status"], e["usage_unknown"]) for e in crashed] == [
        ("b", 1, "failed", True),
        ("c", 1, "failed", True),
        ("c", 2, "failed", True),
    ]


def test_earlier_spend_stays_on_its_own_day(bench):
    daily = flow("aWbcd", "$0.10/day")
    bench.run(daily)
    bench.now_ms += DAY_MS

    assert bench.resume(daily).journal[-1]["refusal"]["totals"]["dollars"] == 0.12
    assert bench.performed == "abc"


def test_resuming_gives_no_retry_back(bench):
    retried = flow("a") | {"steps": [{"id": "a", "type": "llm", "retries": 2}]}

    def failing(step):
        bench.performed += "a"
        if bench.performed == "aaa":
            shutil.copytree(bench.folder, bench.folder.with_name("copy"))
        return Attempt(False, 1, 1)

    with bench.engine(failing) as engine:
        engine.run(retried)
    bench.folder = bench.folder.with_name("copy")
    with bench.engine(failing) as engine:
        assert (engine.resume(retried).reason, bench.performed) == ("step_failed", "aaaa")


def test_steps_that_share_an_id_are_each_performed_once(bench):
    bench.run(flow("aaWa"))

    assert (bench.resume(flow("aaWa")).reason, bench.performed) == ("success", "aaa")


def test_the_last_unfinished_run_is_resumed_unless_one_is_named(bench):
    first, second, third = (bench.run(flow("Wa")).run_id for _ in range(3))
    bench.run(flow("a"))
    bench.run(flow("Wa") | {"name": "other"})

    resumed = [bench.resume(flow("Wa"), run_id).run_id for run_id in (second, None, None)]
    assert resumed == [second, third, first]
    for run_id in (None, first):
        with pytest.raises(ResumeError, match="'flow' has no unfinished run.*a finished run"):
            bench.resume(flow("Wa"), run_id)


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        (flow("aWb", "$200/run"), r"its budget was '\$100/run', and the flow's is '\$200/run'"),
        (flow("xWb"), "changed at step 'a'"),
        (flow("axWb"), "changed at step 'W'"),
    ],
)
def test_a_flow_that_no_longer_fits_its_run_is_refused(bench, changed, message):
    bench.run(flow("aWb"))
    with bench.engine() as engine:
        with pytest.raises(ResumeError, match=message):
            engine.resume(changed)

        assert (engine.resume(flow("aWxy")).reason, bench.performed) == ("success", "axy")


@pytest.mark.parametrize("place", ["memory", "same engine", "other engine", "link"])
def test_a_run_that_this_process_holds_is_not_resumed(tmp_path, place):
    path = None if place == "memory" else tmp_path / "j.db"
    (tmp_path / "link.db").symlink_to(tmp_path / "j.db")

    def worker(step):
        with Engine(None, tmp_path / ("link.db" if place == "link" else "j.db")) as other:
            rival = engine if place in ("memory", "same engine") else other
            for _ in range(2):
                with pytest.raises(ResumeError, match="still running"):
                    rival.resume(flow("a"))
        return Attempt(True, 1, 1)

    with Engine(worker, path) as engine:
        assert engine.run(flow("a")).reason == "success"


def test_a_run_is_held_for_as_long_as_its_process_lives(bench):
    program = """
import json, sys
from pytest_flowbudget.engine import Engine
Engine(lambda step: input("in a step\\n"), sys.argv[1]).run(json.loads(sys.argv[2]))
"""
    argv = [sys.executable, "-c", program, bench.folder / "j.db", json.dumps(flow("a"))]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline().strip() == b"in a step"
        with pytest.raises(ResumeError, match="of flow 'flow' cannot be resumed.*still running"):
            bench.resume(flow("a"))
        holder.kill()

    assert bench.resume(flow("a")).reason == "success"
    assert os.listdir(bench.folder) == ["j.db"]


def as_the_first_release(bench, statement, *values):
    with contextlib.closing(sqlite3.connect(bench.folder / "j.db")) as db, db:
        db.execute(statement, values)


def test_a_run_that_the_first_release_left_unfinished_is_resumed(bench):
    bench.run(flow("z"))
    bench.kill(Engine.run, flow("abc"), at="b")
    as_the_first_release(bench, "DROP TABLE unfinished")

    assert total_spend(bench.resume(flow("abc")).journal)["dollars"] == 0.18
    assert bench.performed == "zabbc"
    with pytest.raises(ResumeError, match="no unfinished run"):
        bench.resume(flow("z"))


def test_a_run_that_the_first_release_finishes_after_the_upgrade_is_not(bench):
    run_id = bench.run(flow("aW")).run_id
    as_the_first_release(bench, "DROP TABLE unfinished")
    bench.run(flow("z"))
    ending = json.dumps({"type": "run.completed", "run_id": run_id})
    as_the_first_release(bench, "INSERT INTO entries (entry) VALUES (?)", ending)

    with pytest.raises(ResumeError, match="no unfinished run"):
        bench.resume(flow("aW"))


# Each life is a fork, killed at a random moment: while it opens the journal, resumes, performs,
# books, parks or closes. A worker logs its attempt outside the journal, with a cost of its own.
KILLER = """
import concurrent.futures.thread, json, os, random, signal, sys, time
from pytest_flowbudget.engine import Attempt, Engine, ResumeError
flow, kills, chance = json.loads(sys.argv[1]), int(sys.argv[2]), random.Random(sys.argv[3])
log = os.open("performed", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
def worker(step):
    tokens = random.randrange(1, 2**30)
    os.write(log, f"{step['id']} {tokens}\\n".encode())
    time.sleep(random.uniform(0, 0.001))
    return Attempt(random.random() < 0.8, tokens, 0)
def live(once=False):
    with Engine(worker, "j.db", fsync=False) as engine:
        try:
            result = engine.resume(flow)
        except ResumeError as error:
            assert "no unfinished run" in str(error)
            result = None if once else engine.run(flow)
    return result
for kill in range(kills):
    size = os.fstat(log).st_size
    if not (pid := os.fork()):
        while True:
            live()
    while kill % 3 and os.fstat(log).st_size == size:  # Most come after work, however busy we are.
        assert os.waitpid(pid, os.WNOHANG) == (0, 0)
        time.sleep(0.001)
    time.sleep(chance.uniform(0, 0.02))
    os.kill(pid, signal.SIGKILL)
    assert os.waitpid(pid, 0)[1] == signal.SIGKILL
while live(once=True):
    pass
live()  # However early the kills came, one run is made.
while live(once=True):
    pass
with Engine(worker, "j.db") as engine:
    engine.export(sys.stdout)
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="it needs fork")
@pytest.mark.parametrize("batch", range(10 if LONG else 1))
@pytest.mark.parametrize("needs", [{}, dict.fromkeys("bcde", "a") | {"W": "bcde", "g": "b"}])
def test_killed_at_random_moments_it_repeats_no_step_and_books_each_attempt_once(
    project, needs, batch
):
    limit = 7 * 2**29  # About what a run of seven steps uses, so that some are refused.
    tested = flow("abcdeWfg", {"tokens": limit}, **needs)
    tested["steps"] = [step | {"retries": 1} for step in tested["steps"]]
    kills = 50 if LONG else 20
    ran = project.run(sys.executable, "-c", KILLER, json.dumps(tested), kills, batch)
    assert (ran.status, ran.stderr) == (0, "")

    entries = [json.loads(line) for line in ran.stdout.splitlines()]
    for run_id in {entry["run_id"] for entry in entries}:
        check_run([entry for entry in entries if entry["run_id"] == run_id], limit)
    performed = Counter((project.path / "performed").read_text().splitlines())
    ended = [entry for entry in entries if "model" in entry]
    crashed = Counter(entry["id"] for entry in ended if "crashed" in entry)
    booked = Counter(f"{e['id']} {e['spend']['tokens_input']}" for e in ended if "crashed" not in e)
    assert booked and booked <= performed
    assert 0 < crashed.total() <= kills * (4 if needs else 1)  # No more than can be in flight.
    assert Counter(line.split()[0] for line in (performed - booked).elements()) <= crashed


def check_run(entries, limit):
    done, running, total = set(), set(), 0
    for entry in entries[1:-1]:
        if entry["type"] == "step.spawned":
            assert entry["id"] not in done | running
            assert done >= set(entry.get("needs", ())) and total <= limit
            running.add(entry["id"])
        elif entry["type"] == "step.completed":
            running.remove(entry["id"])
            total += entry["spend"]["tokens_input"]
            if entry["status"] == "success":
                done.add(entry["id"])
    assert (entries[0]["type"], entries[-1]["type"], running) == (
        "run.started",
        "run.completed",
        set(),
    )
    if entries[-1]["completionReason"] == "budget_exceeded":
        assert entries[-1]["refusal"]["totals"]["tokens_input"] == total > limit
    assert (entries[-1]["completionReason"] == "success") == (len(done) == 8)
