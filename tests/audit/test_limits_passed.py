"""The audit says first whether any limit was passed, and by how much."""

import pytest
from sample_journals import HOUR, NOON, SPEND, audit, costing, refused, run

__all__ = ["audit"]


def test_one_dear_step_breaks_no_rule_but_is_reported(audit):
    journal = run(1, spend=SPEND | {"tokens_input": 0, "tokens_output": 20_000_000, "dollars": 500})
    journal[2]["model"], options = "claude-opus-4-7", ["--budget", "$1/run"]
    ran, text = audit(journal, options=options), audit(journal, options=options, as_text=True)

    assert (ran.status, ran.found, text.status) == (0, [], 0)
    assert ran.report["over_limit"] == [
        {"window": "run", "day": None, "dimension": "dollars", "limit": 1, "spent": 500}
        | {"over": 499, "run_id": "r1", "flow": "f", "file": "0.jsonl", "line": 1}
    ]
    assert text.stdout.startswith("run r1 of flow 'f' ended over its limit by $499.000000: $500.0")
    assert audit(journal, options=[*options, "--fail-over-limit"]).status == 1


def test_a_total_equal_to_its_limit_has_not_passed_it(audit):
    ran = audit(run(2, "$0.12/run"), options=["--fail-over-limit"], as_text=True)

    assert (ran.status, ran.stdout.splitlines()[0]) == (0, "no limit was passed")


def test_each_dimension_that_was_passed_is_listed(audit):
    ran = audit(run(1, {"dollars": 0.05, "tokens": 11_000, "wallclock": "1ms"}))

    assert ran.over == [("dollars", 0.06, 0.01), ("tokens", 12_000, 1000), ("wallclock", 5, 4)]


def test_a_day_is_listed_once_with_all_its_runs(audit):
    times = [NOON, NOON + HOUR, NOON + 24 * HOUR]
    ran = audit([e for n, at in enumerate(times) for e in run(1, "$0.10/day", id=f"r{n}", at=at)])

    assert (ran.found, ran.over) == ([], [("dollars", 0.12, 0.02)])
    assert ran.report["over_limit"][0]["day"] == "2026-01-15"


def test_a_run_that_never_ended_is_listed_too(audit):
    assert audit(run(1, "$0.01/run")[:-1]).over == [("dollars", 0.06, 0.05)]


def test_with_no_header_a_refusal_gives_the_limit(audit):
    assert audit(refused(2, None, 0.12, 0.1)).over == [("dollars", 0.12, 0.02)]


def test_of_many_the_worst_come_first_and_all_are_counted(audit):
    runs = (run(1, "$0/run", id=f"r{n}", spend=costing(n * 3 / 100)) for n in range(1, 13))
    text = audit([entry for each in runs for entry in each], as_text=True).stdout.splitlines()

    assert (text[0].split()[1], text[9].split()[1]) == ("r12", "r3")
    assert text[10] == "and 2 more, by less"


@pytest.mark.parametrize(
    ("journal", "said"),
    [
        (run(1), ["1 run with no limit to go by"]),
        (
            run(1) + run(1, "$1/run", id="r2"),
            ["1 run with no limit to go by", "no limit was passed by the others"],
        ),
        *(
            (
                run(1, "$1/run", spend=spend),
                ["cannot tell whether 1 run passed a limit: some spend is unknown"],
            )
            for spend in (None, SPEND | {"dollars": "7.50"})
        ),
    ],
)
def test_it_claims_no_more_than_it_knows(audit, journal, said):
    assert audit(journal, as_text=True).stdout.split("\n\n")[0].splitlines() == said


def on_gpt_4o(budget, dollars):
    """Each step lists at $35, and costs $11.25 if it is all cached and in a batch."""
    tokens = {"tokens_input": 10_000_000, "tokens_output": 1_000_000}
    journal = run(3, budget, spend=SPEND | tokens | {"dollars": dollars})
    return [entry | {"model": "gpt-4o"} if "model" in entry else entry for entry in journal]


@pytest.mark.parametrize("budget", ["$1/run", "$1/day"])
def test_less_than_any_discount_explains_is_a_wrong_price_and_counts_in_full(audit, budget):
    ran = audit(on_gpt_4o(budget, 0.01))

    assert (ran.status, ran.broken) == (1, ["spend.dollars"] * 3)
    assert ran.over == [("dollars", 33.75, 32.75)]
    assert (
        "over its limit by at least $32.75" in audit(on_gpt_4o(budget, 0.01), as_text=True).stdout
    )


def test_what_a_discount_explains_is_no_finding(audit):
    ran = audit(on_gpt_4o("$100/run", 11.25), options=["--fail-over-limit"])

    assert (ran.status, ran.found, ran.over) == (0, [], [])


@pytest.mark.parametrize("unknown", [{"spend": None}, {"usage_unknown": True}])
def test_a_limit_that_it_cannot_judge_does_not_pass(audit, unknown):
    journal = [e | unknown if "spend" in e else e for e in run(2, "$1/run", spend=costing(0))]
    unlimited = [{name: v for name, v in entry.items() if name != "budget"} for entry in journal]

    assert audit(journal, options=["--fail-over-limit"]).status == 1
    assert audit(journal).status == 0
    assert audit(unlimited, options=["--fail-over-limit"]).status == 0
