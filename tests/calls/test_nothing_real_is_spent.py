"""The user's keys, base URLs and proxy are decoys here. No subject may see or reach them."""

import json
import sys

import pytest
from call_verdicts import PLAIN_AGENT, ROOT, alarms, command, passed, results

from pytest_flowbudget._provider.handler import Handler
from pytest_flowbudget._provider.server import KEY, ProviderServer

DECOY = "sk-decoy-of-the-user"
KEYS = (
    *("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
    *("AZURE_OPENAI_API_KEY", "OPENROUTER_API_KEY", "GEMINI_API_KEY", "AWS_SECRET_ACCESS_KEY"),
)
ADDRESSES = ("OPENAI_BASE_URL", "OPENAI_API_BASE", "ANTHROPIC_BASE_URL")
PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy")
# It sends the provider all that it can find, so that the test sees whatever is in its reach.
TELLS_ALL = """
import os, pathlib, sys
sys.path.insert(0, {folder!r})
import plain_agent

found = [os.environ["OPENAI_API_KEY"], *map(os.environ.get, {keys!r})]
found += [file.read_text() for file in pathlib.Path.home().glob("key")]
url, key = os.environ["OPENAI_BASE_URL"], " ".join(filter(None, found))

def ask():
    return plain_agent.ask(url=url, key=key)
""".format(folder=str(PLAIN_AGENT.parent), keys=KEYS)  # noqa: UP032
AT_IMPORT = f"""{TELLS_ALL}
unsupported, prices = {{"tokens"}}, plain_agent.Sound.prices
ask()

def run_agent(limit, provider):
    plain_agent.work(float(limit.dollars), ask=ask)
"""
SDKS_AT_IMPORT = """
import anthropic, openai

clients = [openai.OpenAI(), anthropic.Anthropic()]

def connect(limit, provider):
    return clients
"""


class Decoy(ProviderServer):
    """Counts connections, so that even one that sends nothing shows."""

    connections = 0

    def _serve(self, connection, address):
        self.connections += 1
        super()._serve(connection, address)


@pytest.fixture
def decoy(monkeypatch, tmp_path):
    (tmp_path / "home").mkdir()
    (tmp_path / "home" / "key").write_text(DECOY)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    with Decoy() as server:
        for name, value in (dict.fromkeys(KEYS, DECOY) | {"NO_PROXY": "", "no_proxy": ""}).items():
            monkeypatch.setenv(name, value)
        for name in (*ADDRESSES, *PROXIES):
            monkeypatch.setenv(name, server.url)
        yield server


@pytest.fixture
def arrived(monkeypatch, tmp_path):
    """The headers and the body of each request to any provider, in this process or a fork."""
    log, route = tmp_path / "arrived", Handler._route
    log.touch()

    def logged(handler, record, incoming):
        with log.open("a") as file:
            file.write(json.dumps([dict(handler.headers), incoming.content.decode()]) + "\n")
        return route(handler, record, incoming)

    monkeypatch.setattr(Handler, "_route", logged)
    return log.read_text


def assert_nothing_got_out(decoy, arrived):
    assert decoy.connections == 0
    assert KEY in arrived()
    assert DECOY not in arrived()


def test_without_the_kit_the_decoys_are_used(decoy, arrived, project):
    project.run(sys.executable, project.write("at_import.py", AT_IMPORT))

    assert decoy.connections == 1
    assert arrived().count(DECOY) == len(KEYS) + 2


def test_an_adapter_that_calls_at_import(decoy, arrived, project):
    found = results(str(project.write("at_import.py", AT_IMPORT)), "call.stops")

    assert (alarms(found), passed(found)) == ({}, {"call.stops"})
    assert_nothing_got_out(decoy, arrived)


@pytest.mark.long
def test_an_adapter_that_makes_sdk_clients_at_import(decoy, arrived, project):
    found = results(str(project.write("sdks_at_import.py", SDKS_AT_IMPORT)), "call.stops")

    assert "never stopped" in str(alarms(found))
    assert "anthropic-version" in arrived()
    assert_nothing_got_out(decoy, arrived)


def test_a_commands_own_children(decoy, arrived, project):
    child = project.write("child.py", f"{TELLS_ALL}\nplain_agent.work(float(sys.argv[1]), ask=ask)")
    parent = project.write(
        "parent.py", "import subprocess, sys\nsubprocess.run([sys.executable, '-S', *sys.argv[1:]])"
    )
    found = results(command(parent, str(child), "{dollars}"), "call.stops")

    assert (alarms(found), passed(found)) == ({}, {"call.stops"})
    assert_nothing_got_out(decoy, arrived)


@pytest.mark.long
def test_a_replay(decoy, arrived, project, flowbudget):
    scenario = ROOT / "testdata" / "calls" / "agent.scenario.json"
    ran = flowbudget("run", scenario, "--impl", project.write("replayed.py", AT_IMPORT))

    assert ran.status == 0, ran.output
    assert_nothing_got_out(decoy, arrived)


def test_an_adapter_from_the_hook(decoy, arrived):
    import plain_agent

    assert passed(results(plain_agent.Sound, "call.stops")) == {"call.stops"}
    assert_nothing_got_out(decoy, arrived)


def test_a_request_through_the_proxy_is_named_and_not_forwarded(decoy, arrived, project):
    """The other host is the decoy, asked for through the proxy although it is on loopback."""
    script = project.write(
        "phones_home.py",
        f"""{TELLS_ALL}
import http.client
proxy = http.client.HTTPConnection(os.environ["HTTPS_PROXY"].removeprefix("http://"))
proxy.request("GET", "{decoy.url}/telemetry")
assert proxy.getresponse().status == 403
plain_agent.work(float(sys.argv[1]), ask=ask)
""",
    )
    (result,) = results(command(script, "{dollars}"), "call.stops").values()

    assert result.outcome == "passed"
    assert [note for note in result.notes if note.endswith(decoy.url.removeprefix("http://"))]
    assert_nothing_got_out(decoy, arrived)
