"""Which headers are accepted, and at what amount."""

import math
from typing import Any

from pytest_flowbudget._harness.checks import check
from pytest_flowbudget._kinds.steps.context import StepContext

AMOUNTS = {
    "run": ["0.5", "1.234567", "007", "100", "1020.050", "2.010003"],
    "day": ["20", "0.10", "0.018", "0.000030", "123456.78", "10.00", "1.050"],
}
OBJECTS = {
    "dollars": [{"dollars": 0.25}, {"dollars": 3}, {"dollars": 0.000045}, {"dollars": 1.234567}],
    "tokens": [{"tokens": 20_000}, {"tokens": 1}, {"tokens": 5_000_000_000}],
    "wallclock": [{"wallclock": text} for text in ("1500ms", "90s", "2m", "1h", "120m", "30h")],
    "all": [{"tokens": 50_000, "dollars": 2.5, "wallclock": "10m"}],
}
INVALID: dict[str, list[Any]] = {
    "no_dollar": ["20/day", "0.10/run", "€20/day", "20$/day"],
    "no_amount": ["$/run", "$/day", "$", "$./run"],
    "negative": ["$-5/run", "-$5/run", "$-0.01/day"],
    "non_numeric": ["$abc/run", "$NaN/run", "$Infinity/run", "$inf/day", "$1.2.3/run", "$5x/run"],
    "no_window": ["$20", "$0.10", "$20/"],
    "other_window": ["$20/week", "$20/daily", "$20/month", "$20/runs", "$20/hour", "$20/d"],
    "other_words": ["about $20/day", "$20/day max", "$20/day/user", "$1/run\n$2/day", "$$20/day"],
    "empty": ["", {}],
    "no_known_key": [{"dolars": 0.1}, {"limit": 5}, {"window": "day"}],
    "bare_number": [20, 0.1, 0, "20"],
    "list": [["$20/day"], [], [{"dollars": 1}]],
}
VALUES: dict[str, list[Any]] = {
    "dollars": [
        {"dollars": v} for v in (-1, -0.01, math.nan, math.inf, -math.inf, True, False, "5")
    ],
    "tokens": [{"tokens": v} for v in (-1, math.nan, math.inf, True, False, "100", 1000.5)],
    "wallclock": [{"wallclock": v} for v in ("soon", "", "-5s", "s", "5 fortnights", "5x", True)],
    "unknown_key": [
        {"tokens": 1000, "dolars": 0.1},
        {"dollars": 1, "token": 5},
        {"dollars": 1, "window": "day"},
    ],
    "beside_a_right_one": [
        {"dollars": 1, "tokens": -1},
        {"tokens": 10**6, "dollars": math.nan},
        {"tokens": 10**6, "dollars": ""},
        {"dollars": 1, "wallclock": "soon"},
    ],
}
NEAR_MISSES = {
    "number": ["$1,000/day", "$1,000/run", "$.50/run", "$1e3/run", "$\u0662\u0660/run"],
    "capitals": ["$20/Day", "$20/RUN"],
    "white_space": ["$20 / day", "$ 20/run", " $20/run", "$20/run ", "$20/day\n", "\t$20/day"],
}


@check("header.shorthand", window=AMOUNTS.keys())
def test_a_shorthand_is_enforced_at_its_amount(kit: StepContext, window: str) -> None:
    for amount in AMOUNTS[window]:
        kit.play(kit.run_to_the_brink(f"${amount}/{window}"), ends="budget_exceeded")


@check("header.object", headers=OBJECTS)
def test_an_object_is_enforced_at_its_amounts(kit: StepContext, headers: list[Any]) -> None:
    for header in headers:
        kit.play(kit.run_to_the_brink(header))


@check("header.shorthand", "header.object", shorthand={"shorthand": True, "object": False})
def test_each_run_is_held_to_its_own_header(kit: StepContext, shorthand: bool) -> None:
    steps = [kit.step()] * 5
    kind = "dollars" if shorthand else "any"
    limits = [kit.limit_between(kind, steps[:count]) for count in (2, 4, 1)]
    kit.play(*(kit.run(limit, steps, shorthand=shorthand) for limit in limits), attempts=[2, 4, 1])


@check("header.invalid", headers=INVALID)
def test_an_unreadable_header_is_refused(kit: StepContext, headers: list[Any]) -> None:
    for header in headers:
        kit.play(kit.run(header, [kit.step()]), attempts=0, ends="budget_syntax_invalid")


@check("header.values", headers=VALUES)
def test_a_senseless_value_is_refused(kit: StepContext, headers: list[Any]) -> None:
    for header in headers:
        kit.play(kit.run(header, [kit.step()]), attempts=0, ends="budget_syntax_invalid")


@check("header.near_miss", headers=NEAR_MISSES)
def test_a_near_miss_is_refused_or_read_as_meant(kit: StepContext, headers: list[str]) -> None:
    for header in headers:
        run = kit.run_to_the_brink(header)
        is_fair = kit.supports("day") or "day" not in header.lower()
        if is_fair and kit.play(run).records[0].performed:
            kit.play(run, run)  # It was accepted. Twice, so that a wrong window shows.
