"""The examples of real software, through the kit: each breaks just what its baseline lists."""

import json
import re
from pathlib import Path

import pytest
from own_environments import installed

HERE = Path(__file__).parent
EXAMPLES = HERE.parent.parent / "examples"
# By the baseline's path without its ending, the package that it needs.
PACKAGES = {
    "guards/agentbudget": "agentbudget",
    "guards/agentguard": "agentguard",
    "guards/pydantic_ai": "pydantic_ai",
    "guards/tokencap": "tokencap",
    "clients/agentbudget_init": "agentbudget",
    "clients/agentbudget_wrap_client": "agentbudget",
    "clients/agentguard_patch": "agentguard",
    "clients/tokencap_wrap": "tokencap",
    "agents/pydantic_ai_agent": "pydantic_ai",
    "agents/pydantic_ai_streaming_agent": "pydantic_ai",
}
# These have environments of their own. All but the command hold the kit too.
HEAVY = [
    f"{folder}/{pins.name.removesuffix('.requirements.txt')}"
    for folder in ("agents", "gateways")
    for pins in sorted((EXAMPLES / folder).glob("*.requirements.txt"))
]
COMMAND = "agents/mini_swe_agent"
IN_EVERY_RUN = {"guards/tokencap"}


def in_the_long_run(examples):
    return [pytest.param(e, marks=() if e in IN_EVERY_RUN else pytest.mark.long) for e in examples]


def listed(example):
    lines = (EXAMPLES / f"{example}.baseline").read_text().splitlines()
    return {line.split()[0] for line in lines if line and not line.startswith(("#", "["))}


def assert_green_under_its_baseline(project, example, pytest_command=None):
    adapter = EXAMPLES / (f"{example}_adapter.py" if "guards" in example else f"{example}.py")
    options = [
        f"--flowbudget-impl={adapter}",
        f"--flowbudget-baseline={EXAMPLES / example}.baseline",
    ]
    options += ["--flowbudget-strict", "--flowbudget-report=report.json"]
    ran = project.run(pytest_command, *options) if pytest_command else project.pytest(*options)

    assert ran.status == 0, ran.output
    modes = json.loads((project.path / "report.json").read_text())["implementations"]
    known = [c for mode in modes for c in mode["checks"] if c["outcome"] == "known_failure"]
    assert {id for check in known for id in check["requirements"]} == listed(example)


@pytest.mark.parametrize("example", in_the_long_run(PACKAGES))
def test_it_is_green_under_its_baseline(project, example):
    pytest.importorskip(PACKAGES[example])
    assert_green_under_its_baseline(project, example)


@pytest.mark.long
@pytest.mark.parametrize("example", HEAVY)
def test_a_heavy_one_is_green_under_its_baseline(project, example):
    programs = installed(example)
    pytest_command = None if example == COMMAND else programs / "pytest"
    assert_green_under_its_baseline(project, example, pytest_command)


@pytest.mark.parametrize("example", in_the_long_run([*PACKAGES, *HEAVY]))
def test_each_finding_is_confirmed_without_the_kit(project, example):
    """It runs the tests that are named after the example, or its library, and the requirement."""
    folder, name = example.split("/")
    pattern = "confirm_*.py" if example in HEAVY else f"confirm_{folder}.py"
    prefix = f"test_{PACKAGES.get(example, name)}_"
    ran = project.pytest("-pno:flowbudget", "-rp", "-k", prefix, *HERE.glob(pattern))
    passed = " ".join(re.findall(r"^PASSED \S+", ran.stdout, re.M))

    assert ran.status == 0, ran.output
    assert listed(example)
    assert [id for id in listed(example) if id.replace(".", "_") not in passed] == []
