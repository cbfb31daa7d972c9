import math
import os

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_flowbudget import schemas, strategies
from pytest_flowbudget._values.headers import read_header
from pytest_flowbudget.engine import Attempt, Engine, preflight

NAMES = ["spend", "refusal", "header", "journal-entry", "scenario", "report", "diff", "protocol"]
SPEND = {"tokens_input": 1, "tokens_output": 0, "dollars": 0.000003, "wallclock_ms": 0}
# Dollars with more than six decimals are left out: a schema cannot tell them.
NUMBERS = st.integers(-5, 10**20) | st.integers(-(10**7), 10**9).map(lambda n: n / 1e6)
VALUES = (
    NUMBERS
    | st.sampled_from([math.nan, math.inf, True, None, [], "5"])
    | st.from_regex(r"-?\d{0,3}(\.\d)?(ms|s|m|h|d|x|)\n?", fullmatch=True)
)
NEARLY_HEADERS = (
    st.from_regex(r" ?\$?-?\d{0,3}(\.\d{0,8})?/?(run|day|Day|week)\n?", fullmatch=True)
    | st.dictionaries(st.sampled_from(["dollars", "tokens", "wallclock", "dolars"]), VALUES)
    | VALUES
)


def is_valid(name, value):
    try:
        schemas.validate(name, value)
    except jsonschema.ValidationError:
        return False
    return True


def is_accepted(header):
    return preflight({"name": "flow", "steps": [], "budget": header}) == []


@pytest.mark.parametrize("name", NAMES)
def test_each_schema_is_one(name):
    jsonschema.Draft202012Validator.check_schema(schemas.load(name))


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(KeyError, match="journal-entry"):
        schemas.load("../spend")


@settings(max_examples=600 if os.environ.get("FLOWBUDGET_LONG") else 150)
@given(NEARLY_HEADERS | strategies.headers() | strategies.invalid_headers())
def test_the_header_schema_the_parser_and_the_judge_agree(header):
    assert is_valid("header", header) == is_accepted(header)
    if read_header(header).flaw != "left open":
        assert (read_header(header).flaw is None) == is_accepted(header)


@given(strategies.flows(), strategies.usages(), st.booleans())
def test_everything_that_the_reference_writes_validates(flow, usage, ok):
    with Engine(lambda step: Attempt(ok, *usage)) as engine:
        journal = engine.run(flow).journal

    assert [entry for entry in journal if not is_valid("journal-entry", entry)] == []


@pytest.mark.parametrize(
    "change",
    [
        {"dollars": math.nan},
        {"dollars": "1"},
        {"tokens_input": -1},
        {"wallclock_ms": 0.5},
        {"tokens_output": True},
    ],
)
def test_a_bad_spend_is_rejected_inside_an_entry(change):
    assert is_valid(
        "journal-entry", {"type": "step.completed", "id": "a", "spend": SPEND | {"more": 1}}
    )
    assert not is_valid(
        "journal-entry", {"type": "step.completed", "id": "a", "spend": SPEND | change}
    )


def test_an_older_writers_entry_and_an_unknown_type_are_valid():
    assert is_valid("journal-entry", {"type": "step.completed", "id": "a"})
    assert is_valid("journal-entry", {"type": "run.suspended"})


@pytest.mark.parametrize(
    ("refusal", "valid"),
    [
        ({"kind": "budget_syntax_invalid"}, True),
        ({"kind": "budget_missing_price"}, False),
        ({"kind": "budget_exceeded", "totals": {"dollars": 2}, "limit": {"dollars": 1}}, True),
        ({"kind": "budget_exceeded", "totals": {"dollars": 2}, "limit": {"tokens": 1}}, False),
        ({"kind": "other"}, False),
    ],
)
def test_refusals(refusal, valid):
    assert is_valid("refusal", refusal) == valid
