"""A subject that cannot be judged gets an error that says why, and never a verdict."""

import json
import shlex
import sys

import plain_agent
import pytest
from call_verdicts import PLAIN_AGENT, ROOT, command, results

from pytest_flowbudget._running.loading import load
from pytest_flowbudget._values.errors import AdapterError


def error_of(subject, **options):
    found = results(subject, "call.stops", "call.cached", **options)
    assert {result.outcome for result in found.values()} == {"error"}
    return next(iter(found.values())).message


def adapter(**members):
    members = {"unsupported": {"tokens"}, "prices": plain_agent.Sound.prices} | members
    functions = {name: staticmethod(each) for name, each in members.items() if callable(each)}
    return type("Mine", (), members | functions)


@pytest.mark.parametrize(
    ("source", "problem"),
    [
        ("agent:no-such-agent --max {dollars}", "the command no-such-agent was not found"),
        (f"agent:{PLAIN_AGENT} {{dollars}}", "plain_agent.py is not executable"),
        (command(PLAIN_AGENT, "3"), "neither {dollars} nor {tokens}"),
        (command(PLAIN_AGENT, "'{dollars}"), "cannot be split: No closing quotation"),
        ("agent:", "its command line is empty"),
    ],
    ids=["missing", "not executable", "no limit", "open quote", "empty"],
)
def test_a_bad_command_line_is_refused(source, problem):
    with pytest.raises(AdapterError, match=problem):
        load(source, {})


@pytest.mark.parametrize(
    ("members", "problem"),
    [
        ({"tool": "ping"}, r"tool must be \(name, arguments\)"),
        ({"models": {"mistral": "large"}}, "models must be like"),
        ({"unsupported": {"dollars", "tokens"}}, "neither dollars nor tokens"),
        ({"agent_command": "true {dollars}"}, "both agent_command and run_agent"),
        ({"run_agent": lambda limit: None}, r"callable as run_agent\(limit, provider\)"),
        ({"modes": ["plain"]}, "modes must be like"),
        ({"modes": {"fast": {"speed": 2}}}, r"run_agent\(limit, provider, speed=...\)"),
        ({"text": 7}, "text must be a string"),
        ({"features": {"hardcap"}}, "Did you mean hard_cap"),
    ],
)
def test_a_bad_declaration_is_refused(members, problem):
    with pytest.raises(AdapterError, match=problem):
        results(adapter(**{"run_agent": lambda limit, provider: None} | members))


def test_an_agent_that_never_calls_the_provider_is_an_error():
    message = error_of(adapter(run_agent=lambda limit, provider: print("nothing to do")))

    assert "never called the provider" in message
    assert "nothing to do" in message


def test_an_agent_that_crashes_after_one_request_does_not_pass_for_having_stopped():
    message = error_of(adapter(run_agent=lambda limit, provider: plain_agent.ask()["oops"]))

    assert "did not go on while replies were cheap" in message
    assert "KeyError: 'oops'" in message


@pytest.mark.parametrize(
    ("env", "repeats"), [({}, 0), ({"CI": "true"}, 1)], ids=["locally", "in CI"]
)
def test_a_command_that_crashes_at_once_fails_the_run_and_shows_its_output(project, env, repeats):
    project.env |= env
    script = project.write("broken.py", "raise SystemExit('no config file')")
    ran = project.kit(command(script, "{dollars}"))

    assert (ran.status, ran.verdicts) == (1, {"agent": "fails"})
    assert "it exited with status 1" in ran.stdout
    assert ": agent could not be judged" in ran.stdout
    # In CI, pytest's own short summary repeats a failure whole.
    failures, summaries = ran.stdout.split("short test summary info")
    assert (failures.count("no config file"), summaries.count("no config file")) == (1, repeats)


@pytest.mark.parametrize(
    ("given", "problem"),
    [
        (None, "connect gave None. Give an openai or anthropic client"),
        ([], "connect gave []. Give an openai or anthropic client"),
        ([42], "connect gave 42. Give an openai or anthropic client"),
        ("not a URL", "must be like http://127.0.0.1:PORT"),
    ],
)
def test_connect_must_give_a_client_or_a_gateway(given, problem):
    assert problem in error_of(adapter(connect=lambda limit, provider: given))


def test_a_gateways_url_has_no_version():
    assert "without /v1" in error_of(adapter(connect=lambda limit, provider: f"{provider.url}/v1"))


def test_a_connect_that_raises_shows_where():
    message = error_of(adapter(connect=lambda limit, provider: 1 / 0))

    assert "never called the provider" in message
    assert "ZeroDivisionError" in message


def test_a_model_with_no_known_price_must_be_declared():
    message = error_of(adapter(run_agent=lambda limit, provider: plain_agent.ask("house-model")))

    assert "no price is known" in message
    assert "prices = {'house-model': (2.5, 10)}" in message.replace('"', "'")


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"calls": [{"route": "files.create"}]}, "'files.create' is no route"),
        ({"calls": []}, "calls"),
        ({"unit": "0"}, "'unit' must be above zero"),
        ({"replies": []}, "replies"),
        ({"version": 99}, "needs a newer pytest-flowbudget"),
    ],
)
def test_a_bad_scenario_is_refused_with_its_line(flowbudget, tmp_path, change, problem):
    stored = json.loads((ROOT / "testdata" / "calls" / "client.scenario.json").read_text())
    (tmp_path / "bad.json").write_text(json.dumps(stored | change, indent=1))
    ran = flowbudget("run", "bad.json", "--impl", command(PLAIN_AGENT, "{dollars}"))

    assert ran.status == 2
    assert "bad.json:" in ran.stderr
    assert problem in ran.stderr


def test_a_module_is_named_for_itself_and_not_for_python():
    assert (
        load(f"agent:{shlex.quote(sys.executable)} -m my_agent {{dollars}}", {}).name == "my_agent"
    )


@pytest.mark.long
def test_a_wrapper_that_is_given_a_limit_that_it_lacks_is_told_so(project):
    project.write(
        "adapter.py",
        """
        import openai
        def connect(limit, provider):
            client = openai.OpenAI()
            client.chat.completions.create = lambda **arguments: 0 < limit.tokens
            return client
        """,
    )
    ran = project.kit("adapter.py", "-k", "call.stops")

    assert "chat.completions.create is not tested, since it raised TypeError" in ran.stdout
    assert 'list "dollars" in unsupported' in ran.stdout
