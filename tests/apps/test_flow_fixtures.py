"""What the authors of flows use: flowbudget_run, journal_snapshot and the strategies."""

from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.stateful import invariant, run_state_machine_as_test
from implementations.tally import TallyAdapter
from implementations.tally.tally_clear import ClearKeepsTheFiredSignal
from subjects import source_of

from pytest_flowbudget import strategies

FLOW = {
    "name": "triage",
    "budget": "$0.10/day",
    "model": "claude-sonnet-4-6",
    "steps": [{"id": "sort", "type": "llm", "retries": 1}, {"id": "post", "type": "deterministic"}],
}
SNAPSHOT_TEST = f"""
import pytest

@pytest.mark.parametrize("tokens", [1000, 100_000])
def test_triage(flowbudget_run, journal_snapshot, tokens):
    result = flowbudget_run({FLOW}, usage={{"sort": [(50, 0), (tokens, 200)]}})
    assert result.journal == journal_snapshot

def test_plain(flowbudget_run, journal_snapshot):
    assert flowbudget_run({FLOW}, usage=(10, 10)).journal == journal_snapshot
"""
AMBER = "__snapshots__/test_flow.ambr"


def test_a_list_of_attempts_fails_until_its_last(flowbudget_run):
    result = flowbudget_run(
        FLOW, usage={"sort": [(1000, 0), {"tokens_output": 100, "wallclock_ms": 7}]}
    )

    assert [e["status"] for e in result.journal if "status" in e] == [
        "failed",
        "success",
        "success",
    ]
    assert result.totals == {
        "tokens_input": 1000,
        "tokens_output": 100,
        "dollars": 0.0045,
        "wallclock_ms": 7,
    }
    assert (result.reason, result.refusals) == ("success", [])


def test_a_world_carries_the_day_and_a_new_one_does_not(flowbudget_run):
    usage = {"sort": (20_000, 0)}
    first = flowbudget_run(FLOW, usage, at="2026-03-01T09:00", zone="Asia/Tokyo")
    same_day = flowbudget_run(
        FLOW, usage, at=datetime(2026, 3, 1, 14, tzinfo=UTC), world=first.world
    )
    next_day = flowbudget_run(FLOW, usage, at="2026-03-02T00:01", world=first.world)

    assert [r.reason for r in (first, same_day, next_day)] == [
        "success",
        "budget_exceeded",
        "success",
    ]
    assert flowbudget_run(FLOW, usage, at="2026-03-01T10:00", zone="Asia/Tokyo").reason == "success"
    with pytest.raises(ValueError, match="past"):
        flowbudget_run(FLOW, at="2026-03-01T00:00", world=first.world)


@pytest.mark.parametrize(
    "usage", [{"srot": (1, 1)}, {"sort": (1, -1)}, {"sort": 5}, {"sort": {"tokens": 5}}]
)
def test_a_mistaken_usage_raises(flowbudget_run, usage):
    with pytest.raises(ValueError, match="usage"):
        flowbudget_run(FLOW, usage)


@settings(max_examples=30)
@given(strategies.flows(), strategies.usages(), strategies.invalid_headers())
def test_the_fixtures_work_under_given(flowbudget_run, flowbudget_adapter, flow, usage, header):
    result = flowbudget_run(flow, usage)

    assert result.totals.items() <= flowbudget_adapter.total_spend(result.journal).items()
    assert flowbudget_run(flow | {"budget": header}).refusals[0]["kind"] == "budget_syntax_invalid"


@settings(max_examples=20)
@given(st.data())
def test_tally_operations_can_be_applied_by_hand(data):
    budget, total = TallyAdapter().create_budget(max=100, consume=float), 0
    for operation in data.draw(strategies.tally_operations()):
        if operation.op == "consume":
            budget.consume(operation.amount)
            total += operation.amount

    assert budget.consumed == total


def test_the_machine_passes_a_right_tally_finds_a_fault_and_takes_more_rules():
    class NeverSpends(strategies.tally_machine(TallyAdapter)):
        @invariant()
        def nothing_is_consumed(self):
            assert self.budget.consumed == 0, "my own rule"

    quick = settings(
        max_examples=30, stateful_step_count=15, phases=["generate"], report_multiple_bugs=False
    )
    run_state_machine_as_test(strategies.tally_machine(TallyAdapter), settings=quick)
    with pytest.raises(AssertionError, match="tally.clear"):
        run_state_machine_as_test(
            strategies.tally_machine(ClearKeepsTheFiredSignal), settings=quick
        )
    with pytest.raises(AssertionError, match="my own rule"):
        run_state_machine_as_test(NeverSpends, settings=quick)


def test_a_users_test_runs_once_for_each_implementation_that_has_what_it_needs(project):
    project.write(
        "test_own.py",
        """
        import pytest
        @pytest.mark.flowbudget_needs("clock")
        def test_own(flowbudget_adapter):
            assert flowbudget_adapter.run_flow
        """,
    )
    project.write(
        "timeless.py", "from pytest_flowbudget.reference import *\nunsupported = {'clock'}"
    )
    ran = project.kit("reference", "--flowbudget-impl=timeless.py", "-vk", "own or acceptance_5")

    assert "test_own[reference] PASSED" in ran.stdout
    assert "test_own[timeless] SKIPPED (unsupported: clock)" in ran.stdout


@pytest.fixture
def recorded(project):
    project.write("test_flow.py", SNAPSHOT_TEST)
    assert project.pytest("--snapshot-update").status == 0
    return project


@pytest.mark.long
def test_a_snapshot_from_the_reference_holds_every_right_engine(recorded):
    names = ["MinimalJournal", "SummedAttemptsOneSpawn", "TalkativeJournal", "AsyncEngine"]
    others = [f"--flowbudget-impl={source_of(name)}" for name in names]
    recorded.env["TZ"] = "Asia/Kolkata"
    ran = recorded.pytest(*others, "-k", "test_flow or acceptance_5", "-n", "2")

    assert (ran.status, "16 passed" in ran.stdout) == (0, True), ran.stdout
    text = (recorded.path / AMBER).read_text()
    assert "# name: test_triage[1000]\n" in text
    assert "# name: test_plain\n" in text
    assert "run_id" not in text


def test_a_mismatch_says_first_what_changed_and_what_it_costs(recorded):
    recorded.write(
        "dear.py",
        """
        from pytest_flowbudget import reference

        def run_flow(flow, world):
            return reference.run_flow(flow | {"model": "claude-opus-4-7"}, world)
        """,
    )
    ran = recorded.pytest("--flowbudget-impl=dear.py", "test_flow.py", "-k", "1000 and not 100000")
    explanation = [line[1:].strip() for line in ran.stdout.splitlines() if line.startswith("E ")]

    assert explanation[1:3] == [
        "step sort: dollars $0.006150 -> $0.010250",
        "the run's total: dollars $0.006150 -> $0.010250 (+$0.004100, +67%)",
    ]


@pytest.mark.long
def test_an_unused_snapshot_is_reported_and_removed_by_an_update(recorded):
    assert "3 snapshots passed" in recorded.pytest().stdout
    recorded.write("test_flow.py", SNAPSHOT_TEST.replace("[1000, 100_000]", "[1000]"))
    unused = recorded.pytest()
    recorded.pytest("--snapshot-update")

    assert (unused.status, "1 snapshot unused" in unused.stdout) == (1, True)
    assert "100000" not in (recorded.path / AMBER).read_text()


def test_a_snapshot_takes_a_path_and_real_timings_can_be_masked(project):
    project.write(
        "test_flow.py",
        f"""
        import os, time
        from syrupy.filters import props
        from pytest_flowbudget.engine import Attempt, Engine

        def test_real(tmp_path, journal_snapshot):
            def worker(step):
                time.sleep(float(os.environ["PAUSE"]))
                return Attempt(True, 10, 10)

            with Engine(worker, tmp_path / "j.db") as engine:
                engine.run({FLOW})
            assert tmp_path / "j.db" == journal_snapshot(exclude=props("wallclock_ms"))
        """,
    )
    project.env["PAUSE"] = "0"
    project.pytest("--snapshot-update")
    project.env["PAUSE"] = "0.05"

    assert project.pytest().status == 0
    assert '"dollars": 0.00018}' in (project.path / AMBER).read_text()


def test_more_cached_tokens_than_input_is_the_users_mistake(flowbudget_run):
    flow = {"name": "f", "model": "claude-sonnet-4-6", "steps": [{"id": "a", "type": "llm"}]}
    with pytest.raises(ValueError, match="cached tokens are part of 'tokens_input'"):
        flowbudget_run(flow, {"a": {"tokens_input": 1, "tokens_cache_read": 2}})


@pytest.mark.long
def test_what_an_engine_cannot_do_for_a_users_test_is_said(project):
    project.write(
        "adapter.py", "from pytest_flowbudget.reference import run_flow\nunsupported = {'clock'}"
    )
    project.write(
        "test_own.py",
        """
        def test_waits(flowbudget_run):
            flowbudget_run({"name": "f", "steps": [{"id": "a", "type": "wait"}]})
        def test_at(flowbudget_run):
            flowbudget_run({"name": "f", "steps": []}, at="2020-01-01T00:00")
        """,
    )
    ran = project.kit("adapter.py", "test_own.py", "-rs")

    assert "the flow waits, and adapter has no resume_flow" in ran.stdout
    assert "at= has no effect" in ran.stdout
