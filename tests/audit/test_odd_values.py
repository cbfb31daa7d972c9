"""Any value in any field gives a result or a message, never a traceback."""

import json

import pytest
from sample_journals import NOON, SPEND, begin, end, finish, of_run, refusal, start
from test_audit_envelope import cost, envelopes, payloads

from pytest_flowbudget._audit.auditor import Auditor
from pytest_flowbudget._audit.entries import plain_entries
from pytest_flowbudget._cli.audit import _report
from pytest_flowbudget._values.errors import InputError

# JSON has no infinity, but 1e999 is read as one.
ODD = [None, True, -1, 0.5, 10**400, float("inf"), "", "nan", [], [[]], {}, {"a": []}]


def ours(budget):
    stop = refusal(0.12, 0.1) | {"step": "b"}
    steps = [start("a"), start("b", needs=[]), end("a", status="success", attempt=1)]
    steps += [{"type": "run.resumed"}, end("b", SPEND | {"tokens_cache_read": 0})]
    steps += [start("c", needs=["a"], attempt=1)]
    return of_run(begin(budget), *steps, finish("budget_exceeded", refusal=stop))


def theirs():
    prior = cost(1, "0.001") | {"day": NOON // 86_400_000, "wallclock_ms": 1}
    budget = {"max_dollars": "0.005", "max_tokens_in": 9, "window": "day", "prior_spend": prior}
    entries = envelopes(budget, steps=1, reason="budget_exceeded", total=cost(1008, "0.006"))
    result = {"usage": {"input": 1000, "cache_read": 5}, "total_cost_usd": 0.1}
    payloads(entries)[0]["trajectory_tail"] = {"transcript": {"result": result}}
    return entries


def changed(value):
    """Copies of it, each with one part made odd."""
    for key in value if isinstance(value, dict) else range(len(value)):
        deeper = changed(value[key]) if isinstance(value[key], dict | list) else ()
        for part in (*ODD, *deeper):
            copy = value.copy()
            copy[key] = part
            yield copy


@pytest.mark.parametrize(
    "journal",
    [ours("$0.10/day"), ours(None), ours({"dollars": 0.1, "wallclock": "1ms"}), theirs()],
    ids=["day", "no header", "object", "envelope"],
)
def test_no_value_gives_a_traceback(journal):
    results = 0
    for entries in changed(journal):
        auditor = Auditor(None, "UTC", None)
        try:
            auditor.judge("j", plain_entries(enumerate(entries, 1), "j"))
        except InputError:
            continue
        result = auditor.finish().as_json() | {"zone": None, "repeated_runs": 0, "other_files": []}
        results += bool(json.dumps(result, allow_nan=False) and list(_report(result)))

    assert results > 500
