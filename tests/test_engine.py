"""The reference engine as a library. The kit checks it against the contract."""

import io
import json
import time
from datetime import datetime

import pytest

from pytest_flowbudget import schemas
from pytest_flowbudget.engine import PRICES, Attempt, Engine, preflight, total_spend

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
