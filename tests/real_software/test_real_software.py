"""The examples of real software, through the kit: each breaks just what its baseline lists."""

import re
from pathlib import Path

import pytest

HERE = Path(__file__).parent
EXAMPLES = HERE.parent.parent / "examples"
# By the adapter's path without its ending, the package that it needs.
PACKAGES = {
    "guards/agentbudget": "agentbudget",
    "guards/agentguard": "agentguard",
    "guards/pydantic_ai": "pydantic_ai",
    "guards/tokencap": "tokencap",
}
IN_EVERY_RUN = {"guards/tokencap"}


def listed(example):
    lines = (EXAMPLES / f"{example}.baseline").read_text().splitlines()
    return [line.split()[0] for line in lines if not line.startswith("#")]


def adapter(example):
    return EXAMPLES / (f"{example}_adapter.py" if "guards" in example else f"{example}.py")


@pytest.mark.parametrize(
    "example",
    [pytest.param(e, marks=() if e in IN_EVERY_RUN else pytest.mark.long) for e in PACKAGES],
)
def test_it_is_green_under_its_baseline(project, example):
    pytest.importorskip(PACKAGES[example])
    baseline = f"--flowbudget-baseline={EXAMPLES / example}.baseline"
    ran = project.kit(adapter(example), baseline, "--flowbudget-strict")

    assert (ran.status, set(ran.verdicts.values())) == (0, {"partial"}), ran.output
    assert sorted(ran.named("known_failure")) == sorted(listed(example))


@pytest.mark.parametrize("example", PACKAGES)
def test_each_finding_is_confirmed_without_the_kit(example):
    folder, name = example.split("/")
    tests = (HERE / f"test_{folder}_directly.py").read_text()
    confirmed = re.findall(rf"^def test_{name}_(\w+)", tests, re.MULTILINE)

    assert listed(example)
    for requirement in listed(example):
        assert any(test.startswith(requirement.replace(".", "_")) for test in confirmed), (
            requirement
        )
