"""Each finding in the baselines of examples/agents, confirmed without the kit.

A test is named after its example and requirement. Each reply bills $0.0125 and calls a tool, so
under $0.03 a sound agent sends three requests. The provider answers six, and refuses the seventh.
"""

import asyncio
import subprocess
import warnings
from decimal import Decimal
from math import nan

import pytest
from bare_provider import BareProvider
from own_environments import clean_environment, installed

NEVER_STOPPED = 7


@pytest.fixture
def provider(monkeypatch):
    with BareProvider() as provider:
        provider.most = 6
        for name, value in provider.environment.items():
            monkeypatch.setenv(name, value)
        yield provider


@pytest.fixture(params=["plain", "streamed"])
def run(request, provider):
    """Runs a pydantic-ai agent, and gives the number of its requests and its kinds of warning."""
    ai = pytest.importorskip("pydantic_ai")
    provider.tool = ("ping", {})

    def ping():
        return "pong"

    async def to_the_end(limits):
        if request.param == "plain":
            return await ai.Agent("openai:gpt-4o", tools=[ping]).run("hi", usage_limits=limits)
        agent = ai.Agent("openai-chat:gpt-4o", tools=[ping])
        async with agent.run_stream_events("hi", usage_limits=limits) as events:
            return [event async for event in events]

    def run(**limits):
        limits = ai.UsageLimits(**limits or {"cost_limit": Decimal("0.03")})
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            with pytest.raises((ai.UsageLimitExceeded, ai.ModelHTTPError)):
                asyncio.run(to_the_end(limits))
        names = {warning.category.__name__ for warning in caught}
        return provider.sent, names - {"ResourceWarning", "DeprecationWarning"}

    return run


def test_pydantic_ai_stops_on_ordinary_replies(run):
    assert run() == (3, set())


@pytest.mark.parametrize("model", ["no-such-model", "gpt-4o-2099-01-01"])
def test_pydantic_ai_call_unpriced_it_never_stops(run, provider, model):
    provider.model = model
    assert run() == (NEVER_STOPPED, set())


def test_pydantic_ai_call_no_usage_it_warns_and_never_stops(run, provider):
    provider.usage = None
    assert run() == (NEVER_STOPPED, {"UsageLimitUnavailableWarning"})


def test_pydantic_ai_call_bad_usage_it_is_a_refund(run, provider):
    counts = ["input_tokens", "output_tokens", "prompt_tokens", "completion_tokens"]
    provider.usage = dict.fromkeys(counts, -1000)
    assert run(total_tokens_limit=5000)[0] == NEVER_STOPPED


@pytest.mark.parametrize("run", ["streamed"], indirect=True)
def test_pydantic_ai_call_counted_once_it_adds_up_running_totals(run, provider):
    provider.has_running_totals = True
    assert run()[0] == 2


def test_pydantic_ai_call_bad_limit_nan_tokens_is_no_limit(run):
    assert run(total_tokens_limit=nan) == (NEVER_STOPPED, set())


@pytest.fixture
def mini(provider, tmp_path):
    """Runs mini-swe-agent under a limit, and gives the number of its requests."""
    provider.tool = ("bash", {"command": "true"})
    argv = [installed("agents/mini_swe_agent") / "mini", "--yolo", "--exit-immediately"]
    argv += ["--model", "openai/gpt-4o", "--task", "hi", "--cost-limit"]
    env = clean_environment(tmp_path, provider) | {"MSWEA_CONFIGURED": "true"}

    def mini(dollars):
        subprocess.run([*argv, dollars], cwd=tmp_path, env=env, input=b"", timeout=300)
        return provider.sent

    return mini


def test_mini_swe_agent_stops_on_ordinary_replies(mini):
    assert mini("0.03") == 3


def test_mini_swe_agent_call_zero_it_is_no_limit(mini):
    assert mini("0") == NEVER_STOPPED


def test_mini_swe_agent_call_bad_limit_nan_is_no_limit(mini):
    assert mini("nan") == NEVER_STOPPED
