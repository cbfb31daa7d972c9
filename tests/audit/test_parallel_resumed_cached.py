"""Journals of our own form whose steps overlap, whose runs stop and go on, or that use a cache."""

import pytest
from sample_journals import (
    HOUR,
    NOON,
    SPEND,
    audit,
    begin,
    costing,
    end,
    finish,
    of_run,
    refusal,
    run,
    start,
)

from pytest_flowbudget._audit import open_runs

__all__ = ["audit"]
TOGETHER = [start("a"), start("b"), end("b"), end("a")]
DEAR = costing(0.9)
CACHED = SPEND | {"tokens_cache_read": 8000, "tokens_cache_write": 1000, "dollars": 0.03915}


def test_steps_in_flight_may_finish_past_the_limit(audit):
    ran = audit(of_run(begin("$0.05/run"), *TOGETHER, finish()))

    assert (ran.status, ran.over) == (0, [("dollars", 0.12, 0.07)])


def test_no_branch_starts_once_another_has_crossed(audit):
    ran = audit(of_run(begin("$0.05/run"), *TOGETHER[:3], start("c"), end("a"), end("c"), finish()))

    assert ran.found == [("gate.exceeded", "0.jsonl", 5)]


@pytest.mark.parametrize(("total", "broken"), [(0.06, []), (0.12, []), (0.18, ["gate.refusal"])])
def test_a_refusal_has_the_totals_of_the_crossing_or_the_end(audit, total, broken):
    ending = finish("budget_exceeded", refusal=refusal(total, 0.05))

    assert audit(of_run(begin("$0.05/run"), *TOGETHER, ending)).broken == broken


@pytest.mark.parametrize(("limit", "broken"), [("7ms", []), ("4ms", ["gate.exceeded"])])
def test_the_times_of_overlapping_steps_need_not_add_up(audit, limit, broken):
    ran = audit(of_run(begin({"wallclock": limit}), *TOGETHER, start("c"), end("c"), finish()))

    assert (ran.broken, ran.report["runs"][0]["spend"]["wallclock_ms"]) == (broken, 15)


@pytest.mark.parametrize(
    ("entries", "line"),
    [
        ([start("a"), start("b", needs=["a"]), end("a"), end("b")], 3),
        ([start("a"), end("a", status="failed"), start("b", needs=["a"]), end("b")], 4),
        ([start("a"), start("b"), end("b")], 5),
    ],
    ids=["before its need ends", "after its need failed", "never booked"],
)
def test_each_step_still_has_its_order(audit, entries, line):
    ran = audit(of_run(begin(), *entries, finish()))

    assert ran.found[0] == ("journal.order", "0.jsonl", line)


def stopped(*how):
    return of_run(begin("$1/run"), start("a"), end("a", DEAR), start("b"), end("b", DEAR), *how)


@pytest.mark.parametrize("stop", [[], [{"type": "run.parked"}], [finish("interrupted")]])
@pytest.mark.parametrize("again", [[begin("$1/run")], [begin()], [{"type": "run.resumed"}]])
def test_a_run_resumed_under_its_id_is_one_run(audit, stop, again):
    others = [entry for n in range(100) for entry in run(0, id=f"other{n}")]
    rest = of_run(*again, start("c"), end("c", DEAR), finish(), at=NOON + HOUR)
    ran = audit(stopped(*stop) + others + rest)

    assert (ran.broken, ran.over) == (["gate.exceeded"], [("dollars", 2.7, 1.7)])
    assert (ran.report["run_count"], ran.report["unfinished_runs"]) == (101, 0)


@pytest.mark.parametrize(("id", "again"), [("r1", {"type": "run.resumed"}), ("r" * 32, begin())])
def test_it_may_be_resumed_in_another_file(audit, id, again):
    rest = of_run(again, start("c"), end("c", DEAR), finish(), id=id, at=NOON + HOUR)
    ran = audit(rest, [entry | {"run_id": id} for entry in stopped()])

    assert (ran.found, ran.report["run_count"]) == ([("gate.exceeded", "0.jsonl", 2)], 1)


def test_it_may_be_resumed_with_a_higher_limit(audit):
    ran = audit(stopped(begin("$5/run"), start("c"), end("c", DEAR), finish()))

    assert (ran.found, ran.over) == ([], [])


def test_forgetting_a_stopped_run_is_said(audit, monkeypatch):
    monkeypatch.setattr(open_runs, "STOPPED_RUNS_KEPT", 2)
    runs = [run(1, id=f"r{n}", reason="interrupted") for n in range(3)]

    assert "resume.total" not in audit(runs[0] + runs[1]).gaps
    assert "only the last 2 runs" in audit(runs[0] + runs[1] + runs[2]).gaps["resume.total"]


def test_an_attempt_cut_short_may_be_made_again_but_a_completed_one_not(audit):
    killed = [begin(), start("a"), end("a", status="success"), start("b"), {"type": "run.resumed"}]

    assert audit(of_run(*killed, start("b"), end("b"), finish())).found == []
    assert audit(of_run(*killed, start("a"), end("a"), finish())).broken == ["resume.no_repeat"]


def test_earlier_spend_stays_on_its_own_day(audit):
    first = of_run(begin("$1/day"), start("a"), end("a", DEAR), start("b"), end("b", DEAR))
    rest = [{"type": "run.resumed"}, start("c"), end("c", DEAR), finish()]

    assert audit(first + of_run(*rest, at=NOON + 24 * HOUR)).found == []
    assert audit(first + of_run(*rest, at=NOON + HOUR)).broken == ["gate.exceeded"]


def test_a_reused_step_needs_no_start(audit):
    reused = end("a", dict.fromkeys(SPEND, 0), reused_from="r0")

    assert audit(of_run(begin(), reused, finish())).found == []


@pytest.mark.parametrize(
    ("spend", "broken"),
    [
        (CACHED, []),
        (CACHED | {"dollars": 0.06}, ["spend.cache"]),
        (CACHED | {"tokens_input": 1000}, ["usage.cached"]),
        (SPEND | {"dollars": CACHED["dollars"]}, ["spend.dollars"]),
    ],
)
def test_cached_tokens_have_their_own_rates(audit, spend, broken):
    assert audit(run(1, spend=spend)).broken == broken


@pytest.mark.parametrize(
    ("rates", "dollars"),
    [("[3, 15, 0.3, 3.75]", 0.03915), ("[3, 15, 1, 6]", 0.047), ("[3, 15]", 0.06)],
)
def test_prices_may_have_four_rates(audit, tmp_path, rates, dollars):
    (tmp_path / "prices.json").write_text(f'{{"claude-sonnet-4-6": {rates}}}')
    right, wrong = (run(1, spend=CACHED | {"dollars": d}) for d in (dollars, dollars + 0.001))

    assert audit(right, options=["--prices", "prices.json"]).status == 0
    assert audit(wrong, options=["--prices", "prices.json"]).status == 1


@pytest.mark.parametrize("rates", ["[3, 15, 0.3]", '[3, 15, "cheap", 4]', "[3, 15, -1, 4]"])
def test_other_rates_are_refused(audit, tmp_path, rates):
    (tmp_path / "prices.json").write_text(f'{{"claude-sonnet-4-6": {rates}}}')
    ran = audit(run(1), options=["--prices", "prices.json"])

    assert (ran.status, "prices.json:1: the prices must be" in ran.stderr) == (2, True)
