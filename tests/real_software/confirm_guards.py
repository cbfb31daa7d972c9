"""Each finding in the baselines of examples/guards, confirmed without the kit.

A test is named after its library and requirement. `gpt-4o` costs $2.50 for a million input
tokens and $10 for a million output tokens in all three price tables.
"""

import asyncio
import warnings
from datetime import datetime
from decimal import Decimal
from math import inf, nan
from types import SimpleNamespace

import pytest


@pytest.fixture
def agentbudget():
    return pytest.importorskip("agentbudget")


def wrap(session, model, tokens_input, tokens_output):
    usage = SimpleNamespace(input_tokens=tokens_input, output_tokens=tokens_output)
    session.wrap(SimpleNamespace(model=model, usage=usage))


def test_agentbudget_gate_keeps_work_the_crossing_charge_is_dropped(agentbudget):
    session = agentbudget.AgentBudget(0.000005).session()
    with pytest.raises(agentbudget.BudgetExhausted):
        wrap(session, "gpt-4o", 0, 1)
    assert session.spent == 0
    wrap(session, "gpt-4o", 1, 0)  # A cheaper call is still accepted.
    assert session.spent == pytest.approx(0.0000025)


def test_agentbudget_gate_exact_a_charge_equal_to_the_limit_trips(agentbudget):
    session = agentbudget.AgentBudget(0.00003).session()
    with pytest.raises(agentbudget.BudgetExhausted) as raised:
        wrap(session, "gpt-4o", 0, 3)
    assert raised.value.spent == 0.000030000000000000004


def test_agentbudget_gate_exact_charges_that_sum_to_the_limit_trip(agentbudget):
    session = agentbudget.AgentBudget(0.075).session()
    wrap(session, "gpt-4o", 10_000, 0)
    wrap(session, "gpt-4o", 10_000, 0)
    with pytest.raises(agentbudget.BudgetExhausted):
        wrap(session, "gpt-4o", 10_000, 0)


def test_agentbudget_gate_zero_a_zero_limit_is_rejected(agentbudget):
    with pytest.raises(agentbudget.InvalidBudget):
        agentbudget.AgentBudget(0.0)


@pytest.mark.filterwarnings("error")
def test_agentbudget_preflight_missing_price_an_unknown_model_is_free(agentbudget, caplog):
    session = agentbudget.AgentBudget(1).session()
    wrap(session, "unpriced-model", 0, 1)
    assert (session.spent, session.report()["events"], caplog.records) == (0, [], [])


def test_agentbudget_preflight_missing_price_a_longer_name_gets_a_known_price(agentbudget):
    session = agentbudget.AgentBudget(1).session()
    wrap(session, "gpt-4o-x", 0, 1)
    assert session.spent == pytest.approx(0.00001)


@pytest.mark.parametrize("limit", [nan, inf])
def test_agentbudget_gate_bad_limit_it_is_no_limit(agentbudget, limit):
    session = agentbudget.AgentBudget(limit).session()
    wrap(session, "gpt-4o", 0, 10**9)
    assert session.spent == pytest.approx(10_000)


def test_agentbudget_spend_bad_count_negative_input_is_a_discount(agentbudget):
    session = agentbudget.AgentBudget(1).session()
    wrap(session, "gpt-4o", -1000, 1000)
    assert session.spent == pytest.approx(0.0075)


@pytest.fixture
def agentguard():
    return pytest.importorskip("agentguard")


@pytest.fixture
def bill(agentguard):
    def bill(guard, model, tokens_input, tokens_output, strict=True):
        reply = {"usage": {"prompt_tokens": tokens_input, "completion_tokens": tokens_output}}
        agentguard.consume_billable(guard, reply, model=model, provider="openai", strict=strict)

    return bill


def test_agentguard_gate_exact_a_used_up_limit_lets_another_call_go(agentguard, bill):
    exact = agentguard.BudgetGuard(max_cost_usd=0.00008)
    bill(exact, "gpt-4o", 0, 8)
    with pytest.raises(agentguard.BudgetExceeded):
        exact.check()

    drifted = agentguard.BudgetGuard(max_cost_usd=0.00008)
    bill(drifted, "gpt-4o", 0, 1)
    bill(drifted, "gpt-4o", 0, 7)
    drifted.check()
    assert drifted.state.cost_used == 0.00007999999999999999


def test_agentguard_gate_under_a_response_with_no_tokens_is_not_free(agentguard, bill):
    guard = agentguard.BudgetGuard(max_cost_usd=1)
    with pytest.raises(agentguard.CostResolutionError):
        bill(guard, "gpt-4o", 0, 0)
    bill(guard, "gpt-4o", 0, 0, strict=False)
    assert guard.state.cost_used == 0.001


def test_agentguard_preflight_missing_price_a_dated_name_gets_the_base_price(agentguard, bill):
    guard = agentguard.BudgetGuard(max_cost_usd=1)
    bill(guard, "gpt-4o-20990101", 0, 1)
    assert guard.state.cost_used == pytest.approx(0.00001)


def test_agentguard_spend_bad_count_negative_input_is_a_discount(agentguard, bill):
    guard = agentguard.BudgetGuard(max_cost_usd=1)
    bill(guard, "gpt-4o", -1000, 1000)
    assert (guard.state.cost_used, guard.state.tokens_used) == (pytest.approx(0.0075), 0)


def test_agentguard_is_rightly_declared_to_use_the_utc_day(agentguard, tmp_path):
    def guard_at(moment):
        return agentguard.BudgetGuard(
            max_tokens=1,
            store=agentguard.JsonFileStateStore(tmp_path / "day.json"),
            key="flow",
            period="day",
            now=datetime.fromisoformat(moment).timestamp,
        )

    guard_at("2026-01-14T23:59+09:00").consume(tokens=1)
    with pytest.raises(agentguard.BudgetExceeded):
        guard_at("2026-01-15T08:59+09:00").check()
    guard_at("2026-01-15T09:00+09:00").check()


@pytest.fixture
def pydantic_ai():
    return pytest.importorskip("pydantic_ai")


def run_agent(pydantic_ai, model_name, total):
    """One response of one output token, under a limit of $1."""
    from pydantic_ai.models.function import FunctionModel

    usage = pydantic_ai.RequestUsage(output_tokens=1)
    response = pydantic_ai.ModelResponse([pydantic_ai.TextPart("done")], usage=usage)
    agent = pydantic_ai.Agent(FunctionModel(lambda *_: response, model_name=model_name))
    limits = pydantic_ai.UsageLimits(cost_limit=Decimal(1))
    asyncio.run(agent.run("go", usage=total, usage_limits=limits))


def test_pydantic_ai_preflight_missing_price_an_unknown_model_only_warns(pydantic_ai):
    total = pydantic_ai.RunUsage()
    with pytest.warns(pydantic_ai.exceptions.CostNotFoundWarning):
        run_agent(pydantic_ai, "unpriced-model", total)
    assert (total.cost, total.total_tokens) == (None, 1)


def test_pydantic_ai_preflight_missing_price_no_warning_after_a_priced_call(pydantic_ai):
    total = pydantic_ai.RunUsage()
    run_agent(pydantic_ai, "gpt-4o", total)
    with warnings.catch_warnings():
        warnings.simplefilter("error", pydantic_ai.exceptions.CostNotFoundWarning)
        run_agent(pydantic_ai, "unpriced-model", total)
    assert (total.cost, total.total_tokens) == (Decimal("0.00001"), 2)


def check_tokens(pydantic_ai, limit, *counts):
    total, limits = pydantic_ai.RunUsage(), pydantic_ai.UsageLimits(total_tokens_limit=limit)
    for count in counts:
        total.incr(pydantic_ai.RequestUsage(input_tokens=count))
        limits.check_tokens(total)
    return total.total_tokens


@pytest.mark.parametrize("limit", [nan, inf])
def test_pydantic_ai_gate_bad_limit_it_is_no_limit(pydantic_ai, limit):
    assert check_tokens(pydantic_ai, limit, 10**9) == 10**9


@pytest.mark.parametrize("count", [-50, nan])
def test_pydantic_ai_spend_bad_count_the_limit_no_longer_holds(pydantic_ai, count):
    with pytest.raises(pydantic_ai.UsageLimitExceeded):
        check_tokens(pydantic_ai, 100, 0, 150)
    check_tokens(pydantic_ai, 100, count, 150)


@pytest.fixture
def tokencap():
    """Its backend, and the key of one budget."""
    sqlite = pytest.importorskip("tokencap.backends.sqlite")
    backend = sqlite.SQLiteBackend(":memory:")
    yield backend, sqlite.BudgetKey("run", "flow")
    backend.close()


def test_tokencap_gate_bad_limit_infinity_is_no_limit(tokencap):
    backend, key = tokencap
    backend.set_limit(key, inf)
    assert backend.check_and_increment([key], 10**9).allowed


def test_tokencap_spend_bad_count_a_negative_count_is_a_refund(tokencap):
    backend, key = tokencap
    backend.set_limit(key, 100)
    assert not backend.check_and_increment([key], 150).allowed
    backend.force_increment([key], -50)
    assert backend.check_and_increment([key], 150).allowed
