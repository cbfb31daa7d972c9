"""The reference engine as a library. The kit checks it against the contract."""

import io
import json
import time
from datetime import datetime
from types import SimpleNamespace

import pytest

from pytest_flowbudget import schemas
from pytest_flowbudget.engine import CACHE_PRICES, PRICES, Attempt, Engine, preflight, total_spend

SONNET = "claude-sonnet-4-6"


def flow(steps=1, **fields):
    listed = [{"id": f"s{n}", "type": "llm"} for n in range(1, steps + 1)]
    return {"name": "flow", "model": SONNET, "steps": listed, **fields}


def six_cents(step):
    return Attempt(True, 10_000, 2000)


def test_the_price_rows_never_change():
    pinned = {
        SONNET: (3, 15),
        "claude-opus-4-7": (5, 25),
        "codex-medium": (2, 8),
        "codex-large": (5, 20),
    }

    assert PRICES.items() >= pinned.items()
    assert CACHE_PRICES.items() >= {SONNET: (0.3, 3.75), "claude-opus-4-7": (0.5, 6.25)}.items()
    with pytest.raises(TypeError):
        PRICES[SONNET] = (0, 0)


def test_it_writes_the_journal_that_the_contract_shows():
    now = [1767225600000]

    def worker(step):
        now[0] += 3500
        return Attempt(True, 2500, 310)

    steps = [{"id": "sort", "type": "llm", "retries": 2}, {"id": "post", "type": "deterministic"}]
    with Engine(worker, now_ms=lambda: now[0]) as engine:
        result = engine.run(
            {"name": "triage", "budget": "$0.01/run", "model": SONNET, "steps": steps}
        )

    spend = {"tokens_input": 2500, "tokens_output": 310, "dollars": 0.01215, "wallclock_ms": 3500}
    result.journal[-1]["refusal"].pop("message")
    assert [{k: v for k, v in entry.items() if k != "run_id"} for entry in result.journal] == [
        {"type": "run.started", "at_ms": 1767225600000, "flow": "triage", "budget": "$0.01/run"},
        {"type": "step.spawned", "at_ms": 1767225600000, "id": "sort", "attempt": 1},
        {"type": "step.completed", "at_ms": 1767225603500, "id": "sort", "attempt": 1}
        | {"status": "success", "model": SONNET, "spend": spend},
        {"type": "run.completed", "at_ms": 1767225603500, "completionReason": "budget_exceeded"}
        | {
            "refusal": {
                "kind": "budget_exceeded",
                "step": "sort",
                "totals": spend,
                "limit": {"dollars": 0.01, "window": "run"},
            }
        },
    ]


def test_it_runs_on_the_real_clock_and_exports_json_lines(tmp_path):
    def worker(step):
        time.sleep(0.02)
        return six_cents(step)

    with Engine(worker, tmp_path / "journal.db") as engine:
        result, exported = engine.run(flow(2)), io.StringIO()
        engine.export(exported)

    assert [json.loads(line) for line in exported.getvalue().splitlines()] == result.journal
    assert total_spend(result.journal)["wallclock_ms"] >= 38
    assert abs(result.journal[0]["at_ms"] / 1000 - time.time()) < 600


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="the zone cannot be changed here")
def test_with_no_zone_the_day_is_the_machines(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "Asia/Tokyo")
        time.tzset()
        now = [0]
        reasons = []
        with Engine(six_cents, now_ms=lambda: now[0]) as engine:
            for moment in (
                "2026-01-15T01:00+09:00",
                "2026-01-15T23:00+09:00",
                "2026-01-16T01:00+09:00",
            ):
                now[0] = int(datetime.fromisoformat(moment).timestamp()) * 1000
                reasons.append(engine.run(flow(budget="$0.01/day")).reason)
    time.tzset()

    assert reasons == ["success", "budget_exceeded", "success"]


def test_the_day_is_right_after_the_clock_is_set_back_or_the_zone_changes(tmp_path):
    def run(moment, zone):
        at_ms = int(datetime.fromisoformat(moment).timestamp()) * 1000
        with Engine(six_cents, tmp_path / "j.db", zone=zone, now_ms=lambda: at_ms) as engine:
            return total_spend(engine.run(flow(5, budget="$0.15/day")).journal)["dollars"]

    assert run("2026-01-15T20:00Z", "UTC") == 0.18
    assert run("2030-01-01T12:00Z", "UTC") == 0.18
    assert run("2026-01-15T21:00Z", "UTC") == 0
    assert run("2026-01-16T03:00Z", "America/Los_Angeles") == 0


@pytest.mark.parametrize(
    ("header", "spelling"),
    [("$1,000/day", "$1000/day"), ("$20 / day", "$20/day"), ("$20/Day", "$20/day")]
    + [("$.50/run", "$0.50/run"), ("$1e3/run", "$1000/run"), (" $20/run\n", "$20/run")],
)
def test_a_near_miss_is_refused_with_the_right_spelling(header, spelling):
    (refusal,) = preflight(flow(budget=header))

    assert refusal["kind"] == "budget_syntax_invalid"
    assert f'write "{spelling}"' in refusal["message"]


@pytest.mark.parametrize(
    ("header", "accepted"),
    [
        ({"tokens": 1000.0}, True),
        ({"wallclock": "2d"}, True),
        (None, False),
        ({"tokens": None}, False),
    ]
    + [("$1.0000001/run", False), ({"dollars": 1e-7}, False), ({"wallclock": "1.5h"}, False)],
)
def test_its_choices_where_a_header_is_left_open(header, accepted):
    assert (preflight(flow(budget=header)) == []) == accepted


def test_each_unpriced_model_is_refused_but_not_an_unused_default():
    steps = [{"id": id, "type": "llm", "model": model} for id, model in ("ax", "by", "cx")]
    refusals = preflight(flow(model="z") | {"steps": steps}, default_model="unused")

    assert [(r["model"], r.get("step")) for r in refusals] == [("x", "a"), ("y", "b"), ("z", None)]
    for refusal in refusals:
        schemas.validate("refusal", refusal)


@pytest.mark.parametrize(
    "step",
    [{"type": "llm"}, {"id": "a", "type": "shell"}, {"id": "a", "type": "llm", "retries": -1}],
)
def test_what_is_no_flow_raises(step):
    with pytest.raises(ValueError, match="step"):
        preflight(flow() | {"steps": [step]})


def test_unknown_usage_is_marked_and_never_passed_off_as_zero():
    with Engine(lambda step: Attempt(ok=True)) as engine:
        completed = engine.run(flow()).journal[2]

    assert completed["usage_unknown"] is True


@pytest.mark.parametrize("worker", [lambda step: 1 / 0, lambda step: Attempt(True, -5, 0)])
def test_a_worker_that_raises_or_misreports_leaves_a_well_formed_journal(worker):
    with Engine(worker) as engine:
        with pytest.raises((ZeroDivisionError, ValueError)):
            engine.run(flow(2))
        engine.export(exported := io.StringIO())

    entries = [json.loads(line) for line in exported.getvalue().splitlines()]
    assert [e["type"] for e in entries] == [
        "run.started",
        "step.spawned",
        "step.completed",
        "run.completed",
    ]
    assert (entries[2]["status"], entries[3]["completionReason"]) == ("failed", "step_failed")
    for entry in entries:
        schemas.validate("journal-entry", entry)


def exported_by(engine):
    engine.export(exported := io.StringIO())
    return [json.loads(line) for line in exported.getvalue().splitlines()]


@pytest.mark.parametrize(
    "arguments", [(2500, 310), (1, 310), (0, 310), ("false",), (None, 1, 1), (2500, 310, 5)]
)
def test_an_attempt_names_a_wrong_ok(arguments):
    with pytest.raises(ValueError, match=f"`ok` is True or False, not {arguments[0]!r}"):
        Attempt(*arguments)


def test_an_attempt_still_takes_one_and_zero_for_ok():
    reports = iter([Attempt(0, 10, 1), Attempt(1, 10, 1)])
    with Engine(lambda step: next(reports)) as engine:
        result = engine.run(flow() | {"steps": [{"id": "a", "type": "llm", "retries": 1}]})

    assert [e["status"] for e in result.journal if "status" in e] == ["failed", "success"]


@pytest.mark.parametrize(
    ("report", "message", "dollars"),
    [
        (SimpleNamespace(ok="false", tokens_input=1000, tokens_output=100), "ok='false'", 0.0045),
        (Attempt(True, 1000, 100.5), "tokens_output=100.5", 0.003),
        (Attempt(True, "1000", 100), "tokens_input='1000'", 0.0015),
        (Attempt(True, 1000, 100, -1), "tokens_cache_read=-1", 0.0045),
        (Attempt(True, 1000, 100, 10_000), "part of tokens_input", 0.0075),
        ((1000, 100), r"returned \(1000, 100\), not an Attempt", 0),
        (None, "returned None", 0),
    ],
)
def test_a_wrong_report_is_named_and_what_it_does_say_is_booked(report, message, dollars):
    with Engine(lambda step: report) as engine:
        with pytest.raises(ValueError, match=message):
            engine.run(flow(2))
        entries = exported_by(engine)

    assert total_spend(entries)["dollars"] == dollars
    assert [e["status"] for e in entries if "status" in e] == ["failed"]


@pytest.mark.parametrize("name", ["caf\udce9", "\ud800", "a\0b", "", "007"])
def test_any_name_is_booked_and_has_a_day_of_its_own(tmp_path, name):
    odd = flow(budget="$0.10/day") | {"name": name, "steps": [{"id": name, "type": "llm"}]}
    with Engine(six_cents, tmp_path / "caf\udce9.db", now_ms=lambda: 0) as engine:
        reasons = [engine.run(odd).reason for _ in range(3)]
        others = [engine.run(odd | {"name": other}).reason for other in ("caf\udcea", "a", "7")]

    assert (reasons, others) == (["success", "success", "budget_exceeded"], ["success"] * 3)


def test_a_worker_that_changes_the_flow_cannot_move_its_spend():
    daily = flow(3, budget="$0.10/day")

    def worker(step):
        daily["name"] += "!"
        return six_cents(step)

    with Engine(worker, now_ms=lambda: 0) as engine:
        assert engine.run(daily).reason == "budget_exceeded"


def test_a_clock_that_gives_floats_still_gives_a_valid_journal():
    with Engine(six_cents, now_ms=lambda: time.time() * 1000) as engine:
        for entry in engine.run(flow()).journal:
            schemas.validate("journal-entry", entry)
            assert type(entry["at_ms"]) is int


@pytest.mark.parametrize(
    ("model", "counts", "dollars"),
    [
        (SONNET, (1_000_010, 5, 900_000, 100_000), 0.645105),
        ("claude-opus-4-7", (3000, 100, 1000, 1000), 0.01425),
        (SONNET, (1, 0, 1, 0), 0.000001),
        (SONNET, (10, 0, 10, 0), 0.000003),
        (SONNET, (1, 0, 0, 1), 0.000004),
        (SONNET, (2, 0, 1, 1), 0.000005),
        ("codex-medium", (1000, 100, 900, 0), 0.0028),
    ],
)
def test_cached_tokens_have_their_own_rates_and_an_attempt_is_rounded_up(model, counts, dollars):
    with Engine(lambda step: Attempt(True, *counts), now_ms=lambda: 0) as engine:
        at_the_limit = engine.run(flow(3, model=model, budget={"dollars": dollars})).journal

    names = ("tokens_input", "tokens_output", "tokens_cache_read", "tokens_cache_write")
    spend = dict(zip(names, counts, strict=True), dollars=dollars, wallclock_ms=0)
    assert [entry["spend"] for entry in at_the_limit if "spend" in entry] == [spend, spend]
