"""testdata/calls has scenarios as they were first stored. They are never edited."""

import json

import pytest
from call_verdicts import PLAIN_AGENT, ROOT

from pytest_flowbudget._cli.scenario_file import read_scenario
from pytest_flowbudget._kinds.calls.scenario_json import to_json

STORED = ROOT / "testdata" / "calls"
SUBJECTS = "implementations.calls"


@pytest.mark.parametrize("name", ["agent.v3", "client.v3"])
def test_it_opens_whole(name):
    path = STORED / f"{name}.scenario.json"

    assert to_json(*read_scenario(path)) == json.loads(path.read_text())


@pytest.mark.parametrize("kind", ["agent", "client"])
def test_the_first_version_opens_whole_with_its_calls_as_actions(kind):
    path = STORED / f"{kind}.scenario.json"
    old, new = json.loads(path.read_text()), to_json(*read_scenario(path))
    lists = [old.pop(name) for name in ("calls", "calls_after_refusal") if name in old]
    more_tries = 3 if old.pop("tries_again", False) else 0
    sends = [{"do": "send", "steps": steps, "more_tries": more_tries} for steps in lists]

    assert new.pop("actions") == [{"do": "start"}, *sends]
    assert new.pop("always_calls_tools", False) == (kind == "agent")
    assert new == old | {"version": 3}


@pytest.mark.long
@pytest.mark.parametrize(
    ("name", "right", "faulty"),
    [
        ("agent", f"{PLAIN_AGENT}:Sound", f"{PLAIN_AGENT}:NeverStops"),
        (
            "client",
            ROOT / "examples" / "sound" / "sound_client.py",
            f"{SUBJECTS}.clients.call_stops:ClientRaisesOnlyAfterTheReply",
        ),
        (
            "agent.v3",
            f"{SUBJECTS}.agents.legal:AgentSavesItsTotal",
            f"{SUBJECTS}.agents.call_restart:AgentSavesItsTotalOnlyAtItsEnd",
        ),
        (
            "client.v3",
            f"{SUBJECTS}.gateways.legal:GatewayServesOnlyItsModels",
            f"{SUBJECTS}.gateways.call_unpriced:GatewayHasAFreeEndpointForAnUnpricedModel",
        ),
    ],
    ids=["agent", "client", "agent.v3", "client.v3"],
)
def test_it_is_replayed(flowbudget, name, right, faulty):
    path = STORED / f"{name}.scenario.json"
    passes, fails = (flowbudget("run", path, "--impl", each) for each in (right, faulty))

    assert (passes.status, fails.status) == (0, 1), passes.stderr + fails.stderr
    assert json.loads(path.read_text())["requirements"][0] in fails.stderr
