"""Each finding in the baselines of the agent frameworks, confirmed without the kit.

A test is named after its example and requirement. The example's adapter sets the product up, and
the bare provider counts its requests. Each reply bills 2,000 tokens, or $0.0125 on gpt-4o, and
calls a tool if one is offered. So a sound agent sends three requests under $0.03 or 5,000 tokens.
"""

import json
import subprocess
from math import nan
from pathlib import Path

import pytest
from bare_provider import BareProvider
from own_environments import EXAMPLES, clean_environment, installed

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


def test_openhands_sdk_call_unpriced_a_model_that_its_table_has_dropped_is_free(openhands):
    assert openhands("anthropic", "claude-opus-4-1") == NEVER_STOPPED


def test_openhands_sdk_call_cut_stream_it_is_free_and_is_tried_again(openhands, provider):
    provider.error = "server_error"
    assert openhands("streamed", dollars=0.001) == 5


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


def test_autogen_team_call_no_usage_it_is_free(autogen, provider):
    provider.usage = None
    assert autogen("plain") == NEVER_STOPPED


def test_autogen_team_call_bad_usage_it_is_a_refund(autogen, provider):
    provider.usage = {"prompt_tokens": -1000, "completion_tokens": -1000}
    assert autogen("plain") == NEVER_STOPPED


def test_autogen_team_call_bad_limit_nan_is_no_limit(autogen):
    assert autogen("plain", tokens=nan) == NEVER_STOPPED


@pytest.fixture
def langchain(example):
    return example("langchain_agent", ("ping", {}), calls=5)


def test_langchain_agent_stops_on_ordinary_replies(langchain):
    assert langchain("openai") == 5


def test_langchain_agent_call_adds_up_summaries_are_not_counted(langchain):
    assert langchain("summarizing") == 9


def test_langchain_agent_takes_nan_calls_for_no_limit(langchain):
    assert langchain("openai", calls=nan) == NEVER_STOPPED


@pytest.fixture
def openai_agents(example):
    return example("openai_agents_sdk", ("look_up", {"input": "the weather"}), calls=3)


def test_openai_agents_sdk_stops_on_ordinary_replies(openai_agents):
    assert openai_agents("plain") == 3


def test_openai_agents_sdk_call_stops_each_run_of_a_sub_agent_has_ten_turns_more(openai_agents):
    assert openai_agents("sub_agent") == 33


def test_openai_agents_sdk_takes_nan_turns_for_no_limit(openai_agents):
    assert openai_agents("plain", calls=nan) == NEVER_STOPPED


@pytest.fixture
def strands(example):
    return example("strands_agent", ("look_up", {"input": "the weather"}), tokens=5000)


@pytest.mark.parametrize("mode", ["anthropic", "sub_agent"])
def test_strands_agent_stops_on_ordinary_replies(strands, mode):
    assert strands(mode) == 3


def test_strands_agent_call_no_usage_it_is_free(strands, provider):
    provider.usage = None
    assert strands("openai") == NEVER_STOPPED


def test_strands_agent_call_bad_usage_it_is_a_refund(strands, provider):
    provider.usage = {"input_tokens": -1000, "output_tokens": -1000}
    assert strands("anthropic") == NEVER_STOPPED


def test_strands_agent_call_cut_stream_it_is_free_and_is_tried_again(strands, provider):
    provider.error = "overloaded_error"
    assert strands("anthropic", tokens=500) == 6


@pytest.mark.parametrize("limit", [{"tokens": 5000}, {"calls": 3}], ids=["tokens", "calls"])
def test_strands_agent_call_endings_a_paused_turn_goes_on_ungated(strands, provider, limit):
    provider.tool, provider.stop_reason = None, "pause_turn"
    assert strands("anthropic", **limit) == 11


def test_strands_agent_call_stops_call_adds_up_summaries_are_no_turns(strands):
    assert strands("summarizing", calls=7) == 12


def test_strands_agent_call_stops_the_turn_after_a_summary_is_not_gated(strands):
    assert strands("summarizing", tokens=3000) == 3  # The summary is the second, and passes it.


@pytest.fixture
def crewai(example):
    return example("crewai_crew", ("ping", {}), calls=3)


def test_crewai_crew_stops_on_ordinary_replies_after_one_call_for_a_final_answer(crewai):
    assert crewai("openai") == 4


@pytest.mark.parametrize("mode", ["openai", "streamed"])
def test_crewai_crew_call_stops_call_streams_max_tokens_does_nothing(crewai, provider, mode):
    provider.most = 10
    assert crewai(mode, tokens=5000) > 10


def test_crewai_crew_call_endings_empty_replies_start_the_task_again(crewai, provider):
    provider.tool, provider.text = None, ""
    assert crewai("openai") == 6


def test_crewai_crew_call_retries_an_outage_starts_the_count_again(crewai, provider):
    provider.outage = [5, 6, 7, 12, 13, 14]  # The SDK itself tries three times.
    assert crewai("openai", calls=5) - len(provider.outage) == 14


def test_crewai_crew_call_stops_each_delegation_has_a_count_of_its_own(crewai, provider):
    work = {"task": "Ping it.", "context": "None.", "coworker": "Operator"}
    provider.tool = ("delegate_work_to_coworker", work)
    assert crewai("delegating") == 16


def test_crewai_crew_call_retries_the_summary_of_a_long_prompt_is_not_counted(crewai, provider):
    provider.too_long = [2, 5, 8, 11, 14]
    assert crewai("openai", calls=5) - len(provider.too_long) == 11
