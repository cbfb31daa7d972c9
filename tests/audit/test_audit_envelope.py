"""`flowbudget audit` on the flows project's journals."""

import contextlib
import json
import sqlite3

import pytest


def cost(tokens_in, dollars):
    return {"tokens_in": tokens_in, "tokens_out": 0, "dollars": dollars}


def envelopes(
    budget, *, steps=2, reason="success", total=None, model="claude-sonnet-4-6", dollars="0.003000"
):
    spec = {
        "budget": budget,
        "steps": [{"id": f"s{n}", "type": "llm", "model": model} for n in range(3)],
    }
    spend = {
        "tokens_input": 1000,
        "tokens_output": 0,
        "dollars": float(dollars),
        "wallclock_ms": 25,
    }
    rows = [
        ("run.spawned", None, {"spec": spec}),
        ("memory.injected", None, {"budget": cost(7, "0.002")}),
    ]
    for n in range(steps):
        rows += [("step.attempt.started", f"s{n}", {})]
        rows += [("step.completed", f"s{n}", {"budget": cost(1000, dollars), "spend": spend})]
    rows += [("epoch.summary", None, {"budget_spent": cost(99, "9")})]
    rows += [("run.completed", None, {"completionReason": reason, "budget_total": total})]
    return [
        {"seq": seq, "segment_id": 1, "entry_type": kind, "run_id": "R", "step_id": step}
        | {"attempt": step and 1, "at_ms": 1000 + seq, "payload": payload}
        for seq, (kind, step, payload) in enumerate(rows, 1)
    ]


def as_lines(path, entries):
    path.write_text("".join(json.dumps(entry) + "\n" for entry in entries))


def as_replay(path, entries):
    as_lines(path, ({"event": e, "kind": e["entry_type"], "spend": cost(5, "5")} for e in entries))


def as_database(path, entries):
    with contextlib.closing(sqlite3.connect(path)) as db, db:
        db.execute("CREATE TABLE meta (key, value)")
        db.execute("INSERT INTO meta VALUES ('run_id', 'R')")
        db.execute(
            "CREATE TABLE entries (seq, segment_id, entry_type, step_id, attempt, at_ms, payload)"
        )
        db.executemany(
            "INSERT INTO entries "
            "VALUES (:seq, 1, :entry_type, :step_id, :attempt, :at_ms, :payload)",
            [entry | {"payload": json.dumps(entry["payload"])} for entry in reversed(entries)],
        )


@pytest.fixture
def audit(flowbudget, tmp_path):
    def audit(entries, save=as_lines):
        save(tmp_path / "journal", entries)
        result = json.loads(flowbudget("audit", "journal", "--json").stdout)
        return result["totals"], [finding["requirement"] for finding in result["findings"]]

    return audit


@pytest.mark.parametrize("save", [as_lines, as_replay, as_database])
def test_each_cost_is_counted_once_in_every_form(audit, save):
    totals, found = audit(envelopes({"max_dollars": "0.005"}, total=cost(2007, "0.008")), save)

    assert totals == {
        "tokens_input": 2007,
        "tokens_output": 0,
        "dollars": 0.008,
        "wallclock_ms": 50,
    }
    assert found == []


def test_prior_spend_counts_for_the_gate_and_not_for_the_totals(audit):
    budget = {"max_dollars": "0.01", "prior_spend": cost(10, "0.006")}
    totals, found = audit(
        envelopes(budget, steps=1, reason="budget_exceeded", total=cost(1017, "0.011"))
    )

    assert (totals["dollars"], found) == (0.005, [])
    assert audit(envelopes(budget))[1] == ["gate.exceeded"]


@pytest.mark.parametrize(
    ("entries", "found"),
    [
        (envelopes({"max_tokens": 5000}, reason="budget_exceeded"), ["gate.under"]),
        (envelopes({"max_tokens": 5000, "max_tokens_in": 1500}, reason="budget_exceeded"), []),
        (envelopes(None, steps=1, dollars="0.004"), ["spend.dollars"]),
        (envelopes(None, model="claude-opus-4-7", dollars="0.015"), []),
        (envelopes(None, total=cost(2007, "0.016")), ["spend.dollars"]),
    ],
)
def test_what_an_envelope_can_show(audit, entries, found):
    assert audit(entries)[1] == found


def test_a_foreign_database_is_refused(flowbudget, tmp_path):
    with contextlib.closing(sqlite3.connect(tmp_path / "other.db")) as db:
        db.execute("CREATE TABLE entries (name)")
    ran = flowbudget("audit", "other.db")

    assert (ran.status, "other.db: this database is not a journal" in ran.stderr) == (2, True)


@pytest.mark.parametrize(
    ("name", "entries", "steps_ms", "reason"),
    [
        ("completed.journal.jsonl", 11, [35157, 36, 14], "success"),
        ("drive-local.journal.jsonl", 10, [3820, 56, 53, 48], "success"),
        ("budget-guarded.excerpt.json", 2, [19], "budget_exceeded"),
    ],
)
def test_real_journals(flowbudget, shared_data, name, entries, steps_ms, reason):
    options = ["--budget", '{"wallclock": "0ms"}'] if "guarded" in name else []
    ran = flowbudget("audit", shared_data / "journals" / name, "--json", *options)
    result = json.loads(ran.stdout)

    assert (ran.status, result["entries"], result["runs"][0]["completionReason"]) == (
        0,
        entries,
        reason,
    )
    assert [step["spend"]["wallclock_ms"] for step in result["costliest_steps"]] == steps_ms
    assert list(result["totals"].values()) == [0, 0, 0, sum(steps_ms)]
