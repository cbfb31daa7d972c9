"""Each finding in the baselines of the agent frameworks, confirmed without the kit.

A test is named after its example and requirement. The example's adapter sets the product up, and
the bare provider counts its requests. Each reply bills 2,000 tokens, or $0.0125 on gpt-4o, and
calls a tool if one is offered. So a sound agent sends three requests under $0.03 or 5,000 tokens.
"""

import json
import subprocess
from pathlib import Path

import pytest
from bare_provider import BareProvider
from own_environments import EXAMPLES, clean_environment, installed

pytestmark = pytest.mark.long
RUN_EXAMPLE = Path(__file__).with_name("run_example.py")
MODELS = {"openai": "gpt-4o", "anthropic": "claude-sonnet-4-6"}
ANSWERED = 40
NEVER_STOPPED = ANSWERED + 1


@pytest.fixture
def provider():
    with BareProvider() as provider:
        provider.most = ANSWERED
        yield provider


@pytest.fixture
def example(provider, tmp_path):
    """Gives a function that runs an example in one of its modes, and counts its requests."""

    def example(name, tool, **usual_limit):
        provider.tool = tool
        python, adapter = installed(f"agents/{name}") / "python", EXAMPLES / "agents" / f"{name}.py"
        env = clean_environment(tmp_path, provider)

        def run(mode, model=None, **limit):
            models = dict.fromkeys(MODELS, model) if model else MODELS
            arguments = [adapter, mode, json.dumps(limit or usual_limit), json.dumps(models)]
            argv = [python, RUN_EXAMPLE, *arguments]
            subprocess.run(argv, cwd=tmp_path, env=env, input=b"", timeout=300, check=True)
            return provider.sent

        return run

    return example


@pytest.fixture
def openhands(example):
    return example("openhands_sdk", ("think", {"thought": "Not yet."}), dollars=0.03)


def test_openhands_sdk_stops_on_ordinary_replies(openhands):
    assert openhands("openai") == 3


@pytest.mark.parametrize(("mode", "model"), [("openai", "gpt-9"), ("anthropic", "claude-next-9")])
def test_openhands_sdk_call_unpriced_the_model_that_it_is_set_up_with(openhands, mode, model):
    assert openhands(mode, model) == NEVER_STOPPED


def test_openhands_sdk_call_unpriced_the_model_that_a_reply_names(openhands, provider):
    provider.model = "claude-next-9"
    assert openhands("anthropic") == NEVER_STOPPED


def test_openhands_sdk_call_no_usage_it_is_free(openhands, provider):
    provider.usage = None
    assert openhands("openai") == NEVER_STOPPED


@pytest.fixture
def autogen(example, provider):
    provider.text = "writer"
    return example("autogen_team", ("ping", {}), tokens=5000)


def test_autogen_team_stops_on_ordinary_replies(autogen):
    assert autogen("plain") == 3


def test_autogen_team_call_streams_they_are_free(autogen):
    assert autogen("streamed") == NEVER_STOPPED


def test_autogen_team_call_adds_up_the_selectors_calls_are_free(autogen):
    assert autogen("selector") == 6


def test_autogen_team_call_stops_only_after_an_agents_tool_loop(autogen):
    assert autogen("tool_loop") == 25


@pytest.fixture
def langchain(example):
    return example("langchain_agent", ("ping", {}), calls=5)


def test_langchain_agent_stops_on_ordinary_replies(langchain):
    assert langchain("openai") == 5


def test_langchain_agent_call_adds_up_summaries_are_not_counted(langchain):
    assert langchain("summarizing") == 9
