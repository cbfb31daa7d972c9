"""The pages on agents and clients: their examples run, and print what the pages show."""

import os
import re
import shlex
import sys
import textwrap
from pathlib import Path

import pytest
from call_verdicts import ROOT


def text_of(page):
    return (ROOT / "docs" / f"{page}.md").read_text("utf-8")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text_of(page), re.S | re.M)


def follow(project, page):
    """Saves the page's files, and gives the arguments of each of its pytest commands."""
    for block in blocks(page, "python"):
        if block.startswith("# "):
            project.write(block.split()[1], block)
    folders = [Path(sys.executable).parent, project.path, project.env["PATH"]]
    project.env["PATH"] = os.pathsep.join(map(str, folders))
    lines = "".join(blocks(page, "sh")).splitlines()
    return [shlex.split(line)[1:] for line in lines if line.startswith("pytest ")]


@pytest.mark.long
def test_the_agent_leaks_as_shown_and_is_mended_as_told(project, flowbudget, monkeypatch):
    first_run, *_ = follow(project, "agents")
    (shown,) = blocks("agents", "text")
    assert shown in project.pytest(*first_run, "-k", "call.cached").stdout

    agent, mend = project.path / "my_agent.py", blocks("agents", "python")[1]
    after = "        calls = "
    agent.write_text(agent.read_text().replace(after, textwrap.indent(mend, " " * 8) + after))
    monkeypatch.setenv("PATH", project.env["PATH"])
    assert flowbudget(*shlex.split(shown.splitlines()[-1])[2:]).status == 0


@pytest.mark.long
def test_the_wrapper_leaks_as_shown(project):
    first_run, *_ = follow(project, "clients")
    (shown,) = blocks("clients", "text")

    assert shown in project.pytest(*first_run, "-k", "call.routes").stdout


@pytest.mark.long
@pytest.mark.parametrize(("page", "leak"), [("agents", "call.cached"), ("clients", "call.routes")])
def test_the_lines_for_ci_excuse_the_one_leak(project, page, leak):
    _, record, check = follow(project, page)
    project.pytest(*record)

    assert re.findall(r"^call\.\w+", (project.path / "flowbudget.baseline").read_text(), re.M) == [
        leak
    ]
    assert project.pytest(*check).status == 0


@pytest.mark.long
def test_the_gateways_adapter_starts_and_stops_a_gateway(project):
    follow(project, "clients")
    ran = project.kit("gateway_adapter.py", "-k", "call.stops")

    assert (ran.status, ran.named("passed")) == (0, {"call.stops"})


@pytest.mark.long
def test_the_gateway_gets_the_verdict_that_the_page_says(project):
    follow(project, "clients")
    ran = project.kit("gateway_adapter.py")

    assert (ran.verdicts, ran.named("advisory")) == ({"client": "partial"}, {"call.bad_usage"})
