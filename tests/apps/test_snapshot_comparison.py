"""What journal_snapshot accepts, and what it says otherwise."""

import itertools
import json
from pathlib import Path

import pytest
from comparing import compare, stored
from hypothesis import given, settings
from hypothesis import strategies as st

HERE = Path(__file__).parent
END = {"type": "run.completed", "completionReason": "success"}


def spend(tokens_input, tokens_output=10, rate=1):
    dollars = (tokens_input + tokens_output) * rate / 1e6
    counts = {"tokens_input": tokens_input, "tokens_output": tokens_output}
    return counts | {"dollars": dollars, "wallclock_ms": 0}


def request(*tokens, model="small", rate=1, status="success"):
    facts = {"source": "flowbudget_provider", "model": model, "status": status}
    return {
        "type": "step.completed",
        "id": "a request",
        "spend": spend(*tokens, rate=rate),
        **facts,
    }


def start(id, **more):
    return {"type": "step.spawned", "id": id, **more}


def end(id, tokens=100, **more):
    return {"type": "step.completed", "id": id, "spend": spend(tokens), "model": "small", **more}


def run(*entries, id="r1"):
    return [entry | {"run_id": id} for entry in ({"type": "run.started"}, *entries)]


def test_only_a_providers_journal_stores_the_model():
    assert stored([request(90)]).splitlines() == [
        "flowbudget journal, format 3",
        '{"model": "small", "spend": {"tokens_input": 90, "tokens_output": 10, "dollars": 0.0001}}',
    ]
    flow = stored([start("a"), end("a"), END])
    assert flow.startswith("flowbudget journal, format 1\n") and "small" not in flow


def test_requests_give_one_snapshot_in_any_order():
    requests = [request(90), request(90, 20), request(90, model="large"), request(500)]

    assert len({stored(list(order)) for order in itertools.permutations(requests)}) == 1


@pytest.mark.parametrize(
    ("tokens", "matches"), [(949, False), (950, True), (1050, True), (1051, False)]
)
@pytest.mark.parametrize("journal", [lambda n: [request(n)], lambda n: [start("a"), end("a", n)]])
def test_each_figure_may_move_by_the_tolerance_either_way(journal, tokens, matches):
    assert (compare(journal(1000), journal(tokens), 0.05) is None) == matches
    assert compare(journal(1000), journal(tokens)) is not None


def test_no_tolerance_covers_another_model_or_step_or_a_cost_that_was_zero():
    assert compare([request(90)], [request(90, model="other")], 0.9)
    assert compare([end(100)], [end(101)], 0.9)
    assert compare([request(0, 0)], [request(1, 0)], 0.9)


@settings(max_examples=150)
@given(st.lists(st.tuples(*[st.integers(20, 24)] * 4), min_size=1, max_size=4))
def test_requests_match_whenever_some_pairing_is_within_the_tolerance(rows):
    old, new = [row[:2] for row in rows], [row[2:] for row in rows]
    possible = any(
        all(abs(b - a) * 10 <= a for pair in zip(old, order) for a, b in zip(*pair))  # noqa: B905
        for order in itertools.permutations(new)
    )
    journals = ([request(*tokens, rate=0) for tokens in side] for side in (old, new))

    assert compare(*journals, 0.1) is None or not possible


@pytest.mark.parametrize(
    ("new", "said"),
    [
        (
            [request(490), request(990), request(890)],
            [
                "request 2: small, input tokens 90 -> 990, output 10, $0.000100 -> $0.001000",
                "total: $0.001500 -> $0.002400 (+$0.000900, +60%)",
            ],
        ),
        (
            [request(495), request(90), request(890, model="large", rate=2)],
            [
                "request 3: small -> large, input tokens 890, output 10, $0.000900 -> $0.001800",
                "total: $0.001500 -> $0.002405 (+$0.000905, +60%)",
            ],
        ),
        (
            [request(290), request(491), request(91), request(891)],
            [
                "one request more: 3 -> 4",
                "request 1 is new: small, input tokens 290, output 10, $0.000300",
                "total: $0.001500 -> $0.001803 (+$0.000303, +20%)",
            ],
        ),
        (
            [request(491), request(891)],
            [
                "one request fewer: 3 -> 2",
                "no longer sent: small, input tokens 90, output 10, $0.000100",
                "total: $0.001500 -> $0.001402 (-$0.000098, -6.5%)",
            ],
        ),
        (
            [request(490), request(90, rate=2), request(890)],
            [
                "request 2: small, input tokens 90, output 10, $0.000100 -> $0.000200 "
                "(its price has changed)",
                "total: $0.001500 -> $0.001600 (+$0.000100, +6.7%)",
            ],
        ),
        (
            [request(0, 0, status="failed"), request(490), request(90), request(890)],
            [
                "one request more: 3 -> 4",
                "request 1 is new: small (failed), input tokens 0, output 0, $0.000000",
                "total: $0.001500, unchanged",
            ],
        ),
    ],
    ids=["longer", "dearer", "more", "fewer", "repriced", "failed"],
)
def test_a_failure_says_which_request_changed_and_what_that_costs(new, said):
    numbered = [entry | {"id": f"request {n}"} for n, entry in enumerate(new, 1)]
    total, *changes = compare([request(490), request(90), request(890)], numbered, 0.05)

    assert [*changes, total] == said


def test_changes_that_are_alike_are_told_once():
    said = compare(*([request(n * factor) for n in range(101, 121)] for factor in (1, 2)))

    assert said[2:] == ["  and 19 more like it; +$0.002210 in all"]


def test_of_many_other_changes_the_dearest_are_shown():
    said = compare(
        *([request(n * factor, model=f"m{n}") for n in range(1, 8)] for factor in (1, 2))
    )

    assert (len(said), said[-1]) == (7, "and 2 more changes")
    assert "m7, input tokens 7 -> 14" in said[1]


def test_a_flows_failure_leaves_out_the_steps_within_the_tolerance():
    said = compare([end("a", 100), end("b", 100)], [end("a", 101), end("b", 200)], 0.05)

    assert [line.partition(":")[0] for line in said] == ["step b", "the run's total"]


@pytest.mark.parametrize("damage", ["{", "[1]", '{"spend": {"dollars": "x"}}', "null"])
def test_a_snapshot_damaged_by_hand_fails_with_its_diff(damage):
    for journal in ([request(90)], [end("a")]):
        assert compare(stored(journal).splitlines()[0] + "\n" + damage, journal) is not None


def interleavings(*branches):
    if not any(branches):
        yield []
    for n, branch in enumerate(branches):
        if branch:
            rest = (*branches[:n], branch[1:], *branches[n + 1 :])
            yield from ([branch[0], *later] for later in interleavings(*rest))


RETRIED = [start("a"), end("a", 1), start("a"), end("a", 2)]


def test_output_caps_that_change_places_within_the_tolerance_match():
    def capped(first_cap):
        caps = {100: first_cap, 700: 1010}
        return [request(size) | {"options": {"max_tokens": cap}} for size, cap in caps.items()]

    assert compare(capped(1000), capped(1020), 0.05) is None
    assert compare(capped(1000), capped(1100), 0.05)


def test_a_run_with_needs_gives_one_snapshot_in_any_order():
    other = [start("b", needs=[]), end("b"), start("c", needs=["b"]), end("c")]

    assert len({stored(run(*order, END)) for order in interleavings(RETRIED, other)}) == 1


def test_overlapping_steps_match_in_any_order_even_one_without_overlap():
    overlapping = run(start("b"), *RETRIED, end("b"), END)
    for order in interleavings(RETRIED, [start("b"), end("b")]):
        assert compare(overlapping, run(*order, END)) is None
        assert compare(run(*order, END), overlapping) is None

    assert compare(overlapping, run(start("b"), *RETRIED, end("b", 300), END))[0].startswith(
        "step b: tokens_input 100 -> 300"
    )


def test_a_parallel_refusal_may_have_the_totals_of_any_moment():
    def refused(dollars):
        refusal = {"kind": "budget_exceeded", "totals": {"dollars": dollars}}
        ending = {"completionReason": "budget_exceeded", "refusal": refusal}
        refusal["limit"] = {"dollars": 0.0001}
        return run(start("a"), start("b"), end("a"), end("b"), END | ending)

    assert stored(refused(0.00011)) == stored(refused(0.00022))


def test_the_order_of_a_sequential_run_still_counts():
    a, b = [start("a"), end("a")], [start("b"), end("b")]

    assert compare(run(*a, *b, END), run(*b, *a, END))[0] == "the steps run in another order"


def test_a_resumed_run_is_one_run():
    a, b = [start("a"), end("a")], [start("b"), end("b")]
    other = run(*a, END, id="r2")
    killed_and_resumed = run(*a, start("b")) + other + run(*b, END)

    assert stored(killed_and_resumed) == stored(run(*a, *b, END) + other)
    assert stored(run(*a, END) + run(*a, END)).count("run.completed") == 2


def test_what_the_first_release_stored_of_parallel_and_resumed_runs_still_matches():
    def first_release(*entries):
        kept = ({key: entry[key] for key in entry.keys() - {"model"}} for entry in entries)
        return "\n".join(["flowbudget journal, format 1", *map(json.dumps, kept)])

    parallel = [start("b"), start("a"), end("b"), end("a"), END]
    assert compare(first_release(*parallel), run(*parallel)) is None
    resumed = run(start("a")) + run(start("a"), end("a"), END)
    assert compare(first_release(start("a"), start("a"), end("a"), END), resumed) is None


def test_the_real_engines_parallel_journal_does_not_depend_on_its_order(shared_data):
    lines = (shared_data / "journals" / "relayflows-parallel.jsonl").read_text().splitlines()
    entries = [json.loads(line) for line in lines]
    ends = [n for n, line in enumerate(lines) if '"step.completed"' in line]
    swapped = entries[:]
    swapped[ends[0]], swapped[ends[1]] = entries[ends[1]], entries[ends[0]]

    assert stored(swapped) == stored(entries)


@pytest.mark.parametrize("tolerance", [-0.05, float("nan"), float("inf"), "5%", True])
def test_a_mistaken_tolerance_is_named(journal_snapshot, tolerance):
    with pytest.raises(ValueError, match="tolerance is .*, but must be a number, zero or more"):
        journal_snapshot(tolerance=tolerance)


def test_a_tolerance_that_looks_like_a_percentage_draws_a_warning(journal_snapshot):
    with pytest.warns(UserWarning, match="tolerance=5 is 500%; for 5%, write 0.05"):
        journal_snapshot(tolerance=5)


@pytest.mark.long
def test_updates_tolerances_and_empty_journals_under_pytest(project):
    project.write(
        "test_app.py",
        """
        import os
        from plain_requests import ask
        from syrupy.filters import props

        SIZE = int(os.environ["SIZE"])

        def test_within(flowbudget_provider, journal_snapshot):
            ask("x" * SIZE)
            assert flowbudget_provider.journal == journal_snapshot(tolerance=0.05, name="loose")
            assert journal_snapshot(exclude=props("dollars")) == flowbudget_provider.journal

        def test_silent(flowbudget_provider, journal_snapshot):
            if SIZE == 4000:
                ask()
            assert flowbudget_provider.journal == journal_snapshot

        def test_never_sends(flowbudget_provider, journal_snapshot):
            assert flowbudget_provider.journal == journal_snapshot

        def test_another_empty_journal(journal_snapshot):
            assert [] == journal_snapshot
        """,
    )
    amber = project.path / "__snapshots__" / "test_app.ambr"
    project.env |= {"SIZE": "4000", "PYTHONPATH": str(HERE)}
    assert "To record it, run pytest --snapshot-update." in project.pytest().stdout
    assert "1 failed, 3 passed" in project.pytest("--snapshot-update", "-n2").stdout
    before = amber.read_text().splitlines()
    project.env["SIZE"] = "4040"
    ran = project.pytest("--snapshot-update")
    after = amber.read_text().splitlines()

    assert "2 failed, 2 passed" in ran.stdout
    assert "No request reached flowbudget_provider" in ran.stdout
    assert "Traceback" not in ran.stdout
    assert "# name: test_never_sends" not in after
    (changed,) = [new for old, new in zip(before, after, strict=True) if old != new]
    assert json.loads(changed)["spend"] == {"tokens_input": 1016, "tokens_output": 2}
