"""`flowbudget audit` on the flows project's journals."""

import contextlib
import json
import sqlite3

import pytest
from sample_journals import NOON, audit

__all__ = ["audit"]
FROZEN = {"pricing": "frozen"}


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
        | {"attempt": step and 1, "at_ms": NOON + 10 * seq, "payload": payload}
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


@pytest.mark.parametrize("save", [as_lines, as_replay, as_database])
def test_each_cost_is_counted_once_in_every_form(audit, tmp_path, save):
    save(tmp_path / "journal", envelopes({"max_dollars": "0.005"}, total=cost(2007, "0.008")))
    ran = audit(tmp_path / "journal")

    assert ran.report["totals"] == {
        "tokens_input": 2007,
        "tokens_output": 0,
        "dollars": 0.008,
        "wallclock_ms": 50,
    }
    assert ran.found == []


def test_prior_spend_counts_for_the_gate_and_not_for_the_totals(audit):
    budget = {"max_dollars": "0.01", "prior_spend": cost(10, "0.006")}
    ran = audit(envelopes(budget, steps=1, reason="budget_exceeded", total=cost(1017, "0.011")))

    assert (ran.report["totals"]["dollars"], ran.found) == (0.005, [])
    assert audit(envelopes(budget)).broken == ["gate.exceeded"]


@pytest.mark.parametrize(
    ("entries", "found"),
    [
        (envelopes({"max_tokens": 5000}, reason="budget_exceeded"), ["gate.under"]),
        (envelopes({"max_tokens": 5000, "max_tokens_in": 1500}, reason="budget_exceeded"), []),
        (envelopes(None, steps=1, dollars="0.004"), ["spend.dollars"]),
        (envelopes(None, model="claude-opus-4-7", dollars="0.015"), []),
        (envelopes(None, total=cost(2007, "0.016")), ["spend.dollars"]),
        (envelopes({"max_tokens_in": 1006}), ["gate.exceeded"]),
        (envelopes({"max_tokens_in": 1007, "max_tokens_out": 0}), []),
        (envelopes({"max_wallclock_ms": 24}), ["gate.exceeded"]),
        (envelopes(FROZEN), ["header.invalid"]),
        (envelopes({"max_dollars": "lots"}), ["header.values"]),
        (envelopes(FROZEN | {"max_steps": [3]}), []),
        (envelopes(FROZEN | {"max_dollars": "1"}, steps=1, dollars="0.004"), ["spend.dollars"]),
    ],
)
def test_what_an_envelope_can_show(audit, entries, found):
    assert audit(entries).broken == found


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


def payloads(entries, kind="step.completed"):
    return [entry["payload"] for entry in entries if entry["entry_type"] == kind]


def without(entries, kind):
    return [entry for entry in entries if entry["entry_type"] != kind]


def test_a_workers_own_dollars_are_judged_only_by_prices_that_are_given(audit, tmp_path):
    entries = envelopes({"max_dollars": "1"}, steps=1, dollars="0.004")
    (tmp_path / "prices.json").write_text('{"claude-sonnet-4-6": [3, 15]}')
    ran = audit(entries)

    assert (ran.found, "from a worker" in ran.gaps["spend.dollars"]) == ([], True)
    assert audit(entries, options=["--prices", "prices.json"]).broken == ["spend.dollars"]


@pytest.mark.parametrize(
    ("day", "broken"),
    [
        ({"day": NOON // 86_400_000}, ["window.day_admission", "window.day"]),
        ({}, ["window.day_admission", "window.day"]),
        ({"day": NOON // 86_400_000 - 1}, []),
    ],
)
def test_prior_spend_counts_on_its_own_day(audit, day, broken):
    budget = {"max_dollars": "0.25", "window": "day", "prior_spend": cost(9, "0.30") | day}

    assert audit(envelopes(budget)).broken == broken


def test_a_completion_needs_a_start_unless_it_is_reused(audit):
    entries = without(envelopes(None, steps=1), "step.attempt.started")
    assert audit(entries).broken == ["journal.order"]

    payloads(entries)[0]["reused_from"] = {"run_id": "Q", "step_id": "s0", "seq": 4}
    assert audit(entries).broken == []


@pytest.mark.parametrize(
    ("provider", "usage", "broken"),
    [
        ("claude", {"input": 1000}, []),
        ("claude", {"input": 1000, "cache_read": 5000}, ["usage.cached"]),
        ("claude", {"input": 1000, "cache_read": None, "cache_creation": 1}, ["usage.cached"]),
        ("claude", {"input": 400, "cache_read": 600}, []),
        ("codex", {"input": 1000, "cache_read": 600}, []),
    ],
)
def test_a_transcript_shows_cached_tokens_that_were_not_booked(audit, provider, usage, broken):
    entries = envelopes(None, steps=1)
    result = {"provider": provider, "usage": usage}
    payloads(entries)[0]["trajectory_tail"] = {"transcript": {"result": result}}
    ran = audit(entries)

    assert (ran.broken, "usage.cached" in ran.gaps) == (broken, False)


@pytest.mark.parametrize("number", [int, float])
@pytest.mark.parametrize("shift", [0, -NOON])
def test_an_older_writers_durations_come_from_its_times(audit, number, shift):
    entries = [
        entry | {"at_ms": number(entry["at_ms"] + shift)}
        for entry in envelopes({"max_wallclock_ms": 9})
    ]
    for payload in payloads(entries):
        del payload["spend"]
    ran = audit(entries)

    assert (ran.broken, ran.over) == (["gate.exceeded"], [("wallclock", 20, 11)])


def test_times_in_seconds_are_named(audit):
    ran = audit([entry | {"at_ms": entry["at_ms"] // 1000} for entry in envelopes(None)])

    assert (ran.status, "looks like seconds" in ran.stderr) == (2, True)


@pytest.mark.parametrize("given", ["data", "data/runs"])
def test_a_data_folder_is_read(audit, tmp_path, given):
    (tmp_path / "data" / "runs" / "R" / "steps").mkdir(parents=True)
    as_database(tmp_path / "data" / "runs" / "R.sqlite3", envelopes({"max_tokens": 10}))
    (tmp_path / "data" / "connection.json").write_text('{"pid": 7}')
    with contextlib.closing(sqlite3.connect(tmp_path / "data" / "relayflowd.sqlite3")) as db:
        db.execute("CREATE TABLE runs (id)")
    ran = audit(tmp_path / given)

    assert ran.found == [("gate.exceeded", str(tmp_path / "data" / "runs" / "R.sqlite3"), 5)]
    assert len(ran.report["other_files"]) == (2 if given == "data" else 0)


def test_a_folder_with_no_journal_or_a_damaged_one_is_refused(audit, tmp_path):
    assert "there is no journal in this folder" in audit(tmp_path).stderr

    as_lines(tmp_path / "good.jsonl", envelopes(None))
    (tmp_path / "bad.sqlite3").write_bytes(b"SQLite format 3\0" + b"x" * 500)
    assert "bad.sqlite3: damaged database" in audit(tmp_path).stderr


@pytest.mark.parametrize(
    ("name", "dollars", "found", "over"),
    [
        ("parallel", 0.018, [], [("dollars", 0.018, 0.013)]),
        ("resumed", 0.012, [], [("dollars", 0.012, 0.002)]),
        ("reused", 0.012, [], []),
        ("cached", 0.006105, [("usage.cached", 4)], []),
        (
            "day",
            0.024,
            [("window.day_admission", 11), ("window.day", 14)],
            [("dollars", 0.024, 0.014)],
        ),
        ("max-tokens-out", 0.006, [], [("output tokens", 200, 100)]),
        ("unmetered", 0, [("preflight.missing_price", 4), ("preflight.missing_price", 7)], []),
        ("empty-header", 0, [("header.invalid", 3)], []),
    ],
)
def test_the_real_engines_journals(audit, shared_data, name, dollars, found, over):
    ran = audit(shared_data / "journals" / f"relayflows-{name}.jsonl")

    assert [(requirement, line) for requirement, _, line in ran.found] == found
    assert (ran.report["totals"]["dollars"], ran.over) == (dollars, over)
    assert ran.gaps.keys().isdisjoint([*ran.broken, "window.day"])


def test_the_real_engines_cached_step_is_not_said_to_be_within_its_limit(audit, shared_data):
    text = audit(shared_data / "journals" / "relayflows-cached.jsonl", as_text=True).stdout

    assert text.startswith("no limit was passed, but not all spend was booked")
    assert "its transcript shows 1,000,010 with those that were cached, and $0.645000" in text


@pytest.mark.parametrize("key", ["max_tokens_out", "max_tokens_in"])
def test_one_more_step_past_the_real_engines_token_limit(audit, shared_data, key):
    text = (shared_data / "journals" / "relayflows-max-tokens-out.jsonl").read_text()
    *entries, _ = map(json.loads, text.replace("max_tokens_out", key).splitlines())
    started = next(entry for entry in entries if entry["entry_type"] == "step.attempt.started")

    assert audit([*entries, started | {"step_id": "s1"}]).broken == ["gate.exceeded"]
