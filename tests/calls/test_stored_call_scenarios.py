"""testdata/calls has scenarios as they were first stored. They are never edited."""

import json

import pytest
from call_verdicts import PLAIN_AGENT, ROOT

from pytest_flowbudget._cli.scenario_file import read_scenario
from pytest_flowbudget._kinds.calls.scenario_json import to_json

STORED = ROOT / "testdata" / "calls"


@pytest.mark.parametrize("kind", ["agent", "client"])
def test_it_opens_whole(kind):
    path = STORED / f"{kind}.scenario.json"

    assert to_json(*read_scenario(path)) == json.loads(path.read_text())


@pytest.mark.long
def test_an_agents_scenario_is_replayed(flowbudget):
    right, faulty = (
        flowbudget("run", STORED / "agent.scenario.json", "--impl", f"{PLAIN_AGENT}:{name}")
        for name in ("Sound", "NeverStops")
    )

    assert (right.status, faulty.status) == (0, 1)
    assert "call.stops" in faulty.stderr
