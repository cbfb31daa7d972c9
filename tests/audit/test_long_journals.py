"""The audit stays small, and never drops what it knows in silence."""

import pytest
from sample_journals import HOUR, NOON, audit, begin, end, finish, of_run, run, start

from pytest_flowbudget._audit import auditing, auditor, calendar, open_runs

__all__ = ["audit"]


def other_flows(count, budget="$1/day", at=NOON):
    return [e for n in range(count) for e in run(1, budget, id=f"o{n}", flow=f"flow{n}", at=at)]


def overspent_day(between):
    return run(1, "$0.10/day") + between + run(2, "$0.10/day", id="r2", at=NOON + HOUR)


def overspent_among_open_runs(count):
    first, *rest = run(3, "$0.10/run")
    others = [entry for n in range(count) for entry in run(1, "$1/run", id=f"o{n}")[:2]]
    return [first, *rest[:2], *others, *rest[2:]]


@pytest.mark.parametrize("count", [200, pytest.param(20_000, marks=pytest.mark.long)])
def test_a_day_is_remembered_across_other_flows(audit, count):
    assert audit(overspent_day(other_flows(count))).broken == ["window.day"]


@pytest.mark.parametrize("count", [200, pytest.param(10_000, marks=pytest.mark.long)])
def test_a_run_is_remembered_among_open_runs(audit, count):
    assert audit(overspent_among_open_runs(count)).broken == ["gate.exceeded"]


def test_too_many_open_runs_end_it_at_a_stated_limit(audit, monkeypatch):
    monkeypatch.setattr(open_runs, "MOST_OPEN_RUNS", 5)
    ran = audit(overspent_among_open_runs(10))

    assert (ran.status, "0.jsonl:12: more runs are unfinished than" in ran.stderr) == (2, True)


def test_flows_with_no_day_limit_make_room_and_others_end_it(audit, monkeypatch):
    monkeypatch.setattr(calendar, "MOST_DAYS", 10)
    ran = audit(overspent_day(other_flows(30)))

    assert (ran.status, "too many flows have a day limit" in ran.stderr) == (2, True)
    assert audit(overspent_day(other_flows(30, "$1/run"))).broken == ["window.day"]


def test_old_days_are_reported_before_they_are_forgotten(audit, monkeypatch):
    monkeypatch.setattr(calendar, "MOST_DAYS", 10)
    month = [e for n in range(30) for e in run(1, "$0.05/day", id=f"d{n}", at=NOON + n * 24 * HOUR)]
    late = audit(month + run(1, "$0.05/day"))

    assert audit(month).over == [("dollars", 0.06, 0.01)] * 30
    assert (late.status, "goes back to a day that was forgotten" in late.stderr) == (2, True)


def test_a_very_long_run_keeps_its_total(audit, monkeypatch):
    monkeypatch.setattr(auditor, "MOST_STEPS_REMEMBERED", 10)
    monkeypatch.setattr(auditing, "_BATCH", 7)
    ran = audit(run(52, "$3/run"))

    assert (ran.found, ran.over) == ([("gate.exceeded", "0.jsonl", 104)], [("dollars", 3.12, 0.12)])
    assert "the earlier are forgotten" in ran.gaps["journal.order"]


def test_too_many_unfinished_steps_end_it_at_a_stated_limit(audit, monkeypatch):
    monkeypatch.setattr(auditor, "MOST_STEPS_REMEMBERED", 10)
    monkeypatch.setattr(auditing, "_BATCH", 7)
    ran = audit(of_run(begin(), *(start(f"s{n}") for n in range(20)), end("s0"), finish()))

    assert (ran.status, "than the limit of 10" in ran.stderr) == (2, True)
