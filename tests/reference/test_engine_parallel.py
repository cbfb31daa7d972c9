"""Flows with `needs`. Races are set up with barriers and events, never with sleeps."""

import contextvars
import io
import json
import signal
import sys
import threading

import pytest

from pytest_flowbudget.engine import Attempt, Engine, preflight, total_spend

SIX_CENTS = Attempt(True, 10_000, 2000)
PATIENCE_S = 60


def flow(budget="$100/run", **needs):
    steps = [{"id": id, "type": "llm", "needs": list(ids)} for id, ids in needs.items()]
    return {"name": "flow", "budget": budget, "model": "claude-sonnet-4-6", "steps": steps}


def ids(entries, entry_type):
    return "".join(entry["id"] for entry in entries if entry["type"] == entry_type)


def exported_by(engine):
    engine.export(exported := io.StringIO())
    return [json.loads(line) for line in exported.getvalue().splitlines()]


def wait_until_booked(engine, id):
    pause = threading.Event()
    for _ in range(PATIENCE_S * 1000):
        if id in ids(exported_by(engine), "step.completed"):
            return
        pause.wait(0.001)
    pytest.fail(f"{id} was never booked")


def test_a_flow_with_no_needs_stays_on_the_callers_thread_and_may_repeat_an_id():
    threads = []
    with Engine(lambda step: threads.append(threading.current_thread()) or SIX_CENTS) as engine:
        result = engine.run(flow() | {"steps": [{"id": "a", "type": "llm"}] * 3})

    assert (result.reason, threads) == ("success", [threading.current_thread()] * 3)


def test_ready_steps_run_together_and_a_join_waits_for_all_of_them():
    together = threading.Barrier(3, timeout=PATIENCE_S)

    def worker(step):
        if step["id"] in "bcd":
            together.wait()
        return SIX_CENTS

    diamond = flow(e="bcd", a="", b="a", c="a", d="a")
    with Engine(worker) as engine:
        journal = engine.run(diamond).journal

    assert [(entry["id"], entry.get("needs")) for entry in journal[-3:-1]] == [
        ("e", ["b", "c", "d"]),
        ("e", None),
    ]
    assert ids(journal, "step.spawned") == "abcde"
    assert total_spend(journal)["dollars"] == 0.3


@pytest.mark.parametrize("max_workers", [1, 3])
def test_the_pool_is_bounded(max_workers):
    together = threading.Barrier(max_workers, timeout=PATIENCE_S)

    def worker(step):
        together.wait()
        return SIX_CENTS

    with Engine(worker, max_workers=max_workers) as engine:
        journal = engine.run(flow(**dict.fromkeys("abcdefghi", ""))).journal

    in_flight = [
        len(ids(journal[:n], "step.spawned")) - len(ids(journal[:n], "step.completed"))
        for n in range(len(journal))
    ]
    assert max(in_flight) == max_workers


@pytest.mark.parametrize(
    ("outcome", "reason"), [(SIX_CENTS, "budget_exceeded"), (Attempt(False, 10_000, 2000), None)]
)
@pytest.mark.parametrize("budget", ["$0.05/run", "$0.05/day"])
def test_an_attempt_that_ends_after_a_crossing_or_a_failure_is_booked(budget, outcome, reason):
    def worker(step):
        if step["id"] == "a":
            return outcome
        wait_until_booked(engine, "a")
        return SIX_CENTS

    both_started = threading.Barrier(2, timeout=PATIENCE_S)
    with Engine(lambda step: (both_started.wait(), worker(step))[1], now_ms=lambda: 0) as engine:
        result = engine.run(flow(budget, a="", b="", c="a", d="b"))

    assert result.reason == (reason or "step_failed")
    assert ids(result.journal, "step.spawned") == ids(result.journal, "step.completed") == "ab"
    if reason:
        refusal = result.journal[-1]["refusal"]
        assert (refusal["step"], refusal["totals"]["dollars"]) == ("a", 0.12)


def test_a_workers_exception_is_raised_once_the_other_branches_are_booked():
    both_started = threading.Barrier(2, timeout=PATIENCE_S)

    def worker(step):
        both_started.wait()
        if step["id"] == "a":
            raise KeyError("oops")
        wait_until_booked(engine, "a")
        return SIX_CENTS

    with Engine(worker) as engine:
        with pytest.raises(KeyError, match="oops"):
            engine.run(flow(a="", b="", c="b"))
        entries = exported_by(engine)

    assert (ids(entries, "step.spawned"), total_spend(entries)["dollars"]) == ("ab", 0.06)
    assert entries[-1]["completionReason"] == "step_failed"


@pytest.mark.skipif(not hasattr(signal, "pthread_kill"), reason="it needs POSIX signals")
def test_after_ctrl_c_the_attempts_in_flight_are_booked_and_the_run_can_be_resumed(project):
    program = """
import os, signal, threading, time
from pytest_flowbudget.engine import Attempt, Engine
interrupted = threading.Event()
def interrupt(*_):
    if not interrupted.is_set():
        interrupted.set()
        raise KeyboardInterrupt
def worker(step):
    print(step["id"])
    while not interrupted.wait(0.2):
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
    return Attempt(True, 1, 1)
signal.signal(signal.SIGINT, interrupt)
steps = [{"id": "a", "type": "llm", "needs": []}, {"id": "b", "type": "llm"}]
flow = {"name": "flow", "model": "codex-large", "steps": steps}
with Engine(worker) as engine:
    try:
        engine.run(flow)
    except KeyboardInterrupt:
        print("interrupted", engine.resume(flow).reason)
"""
    ran = project.run(sys.executable, "-c", program)

    assert ran.output.splitlines() == ["a", "b", "interrupted success"]


def test_a_worker_sees_the_callers_context():
    trace, seen = contextvars.ContextVar("trace"), []
    trace.set("ours")
    with Engine(lambda step: seen.append(trace.get()) or SIX_CENTS) as engine:
        engine.run(flow(a="", b=""))

    assert seen == ["ours", "ours"]


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        (flow(a="", b="xay")["steps"], "step 'b' needs 'x', 'y': no such step"),
        (flow(a="a")["steps"], "cycle: 'a' needs 'a'"),
        (flow(a="b", b="c", c="a", d="")["steps"], "'a' needs 'b' needs 'c' needs 'a'$"),
        ([*flow(a="b")["steps"], {"id": "b", "type": "llm"}], "'b' needs 'a'.*the step before"),
        (flow(a="")["steps"] * 2, "two steps have the id 'a'"),
        ([{"id": "a", "type": "llm", "needs": "b"}], "step 'a': needs is a list"),
    ],
)
def test_needs_that_cannot_be_met_are_refused_before_anything_is_spent(steps, message):
    with Engine(pytest.fail, probe=pytest.fail) as engine:
        for act in (preflight, engine.run):
            with pytest.raises(ValueError, match=message):
                act(flow() | {"steps": steps})
        assert exported_by(engine) == []


def test_a_long_chain_needs_no_recursion():
    steps = [{"id": str(n), "type": "llm", "needs": [str(n + 1)]} for n in range(5000)]

    assert preflight(flow() | {"steps": [*steps, {"id": "5000", "type": "llm", "needs": []}]}) == []
