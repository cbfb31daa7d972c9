"""The manual's examples run, and what it says of the requirements and of files is so."""

import json
import re
import runpy
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from pytest_flowbudget.conformance.requirements import REQUIREMENTS
from pytest_flowbudget.schemas import validate

ROOT = Path(__file__).parent.parent
GUIDE = ROOT / "pytest_flowbudget" / "budget.md"
PAGES = [ROOT / "README.md", GUIDE, *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


def save_examples(project, page, language="python"):
    """An example's first line is a comment with its file's name."""
    for block in blocks(ROOT / page, language):
        project.write(block.split()[1], block)


def commands_of(page, *programs):
    lines = "".join(blocks(ROOT / page, "sh")).splitlines()
    return [shlex.split(line) for line in lines if line.split()[0] in programs]


def test_the_readmes_command_finds_what_the_readme_shows(project):
    pytest.importorskip("agentbudget")
    shutil.copytree(ROOT / "examples" / "clients", project.path / "examples" / "clients")
    ((_, *arguments),) = commands_of("README.md", "pytest")
    _, shown = blocks(ROOT / "README.md", "text")

    assert shown in project.pytest(*arguments, "-k", "test_nothing_is_sent_above_the_limit").stdout


def test_the_readmes_pull_request_is_that_of_the_applications_page():
    shown, _ = blocks(ROOT / "README.md", "text")
    failure = blocks(ROOT / "docs" / "applications.md", "text")[1]

    assert [line for line in shown.splitlines() if line not in failure] == []


READERS = {
    "docs/guards.md": ("gate.exact", None),
    "docs/flows.md": ("window.local_midnight", ('"UTC"', "world.zone")),
    "docs/tallies.md": ("tally.clear", ("def clear", "def _clear")),
}


@pytest.mark.parametrize("page", READERS)
def test_a_readers_page_shows_what_its_command_finds(project, flowbudget, page):
    pytest.importorskip("agentbudget")
    requirement, _ = READERS[page]
    save_examples(project, page)
    (shown,) = blocks(ROOT / page, "text")
    first = commands_of(page, "pytest")[0][1:]
    output = project.pytest(*first, *(() if "-m" in first else ("-k", requirement))).stdout
    replay = re.search(rf"{re.escape(shown)}(?:  .*\n)*replay: flowbudget (.*)", output)

    assert replay, output
    assert flowbudget(*shlex.split(replay[1])).status == 1


@pytest.mark.long
@pytest.mark.parametrize("page", READERS)
def test_a_readers_page_can_be_followed_to_its_end(project, page):
    save_examples(project, page)
    (shown,) = blocks(ROOT / page, "text")
    commands = [words[1:] for words in commands_of(page, "pytest")]
    first, update, in_ci = (project.pytest(*arguments) for arguments in commands)

    assert shown in first.stdout
    assert (first.status, update.status, in_ci.status) == (1, 0, 0)
    if mend := READERS[page][1]:
        (adapter,) = project.path.glob("*_adapter.py")
        adapter.write_text(adapter.read_text().replace(*mend))
        assert project.pytest(*commands[0]).status == 0


@pytest.mark.skipif(not shutil.which("node"), reason="node is not installed")
def test_the_javascript_adapter_passes(project):
    project.flowbudget("init", "tally", "--node")
    save_examples(project, "docs/tallies.md", "js")
    shutil.copy(ROOT / "examples" / "node" / "budget.mjs", project.path)

    assert project.kit("cmd:node tally_adapter.mjs", "-m", "flowbudget_invariant").status == 0


@pytest.mark.long
def test_the_example_tests_pass_and_fail_as_shown(project):
    save_examples(project, "docs/own-tests.md")
    assert "3 passed" in project.pytest("--snapshot-update").stdout
    example = project.path / "test_triage.py"
    example.write_text(example.read_text().replace("claude-sonnet-4-6", "claude-opus-4-7"))
    failure = project.pytest("test_triage.py").stdout

    (shown,) = blocks(ROOT / "docs" / "own-tests.md", "text")
    assert [line for line in shown.splitlines() if line not in failure] == []


@pytest.mark.parametrize(
    "page", [GUIDE, ROOT / "docs" / "reference-engine.md"], ids=["tally", "engine"]
)
def test_the_library_examples_run(project, page):
    (example,) = blocks(page, "python")
    ran = project.run(sys.executable, "-c", example)

    assert (ran.status, ran.stderr) == (0, "")


def test_the_protocols_messages_fit_its_schema():
    page = ROOT / "docs" / "protocol.md"
    lines = "".join(blocks(page, "json") + blocks(page, "text")).splitlines()

    assert len(lines) > 10
    for line in lines:
        validate("protocol", json.loads(line.lstrip("<> ")))


def test_the_contracts_tables_are_in_step_with_the_requirements():
    script = runpy.run_path(str(ROOT / "docs" / "update_tables.py"))
    texts = [page.read_text("utf-8") for page in script["PAGES"]]

    assert list(map(script["with_current_tables"], texts)) == texts
    assert set(re.findall(r"^\| `(\w+\.\w+)` \| (?:must|should)", "".join(texts), re.M)) == set(
        REQUIREMENTS
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))

    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_to_a_heading_finds_it(page):
    def anchors(target):
        headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
        return {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}

    links = re.findall(r"\]\((?!http)([^)#]*)#([^)]+)", page.read_text("utf-8"))

    assert [(to, id) for to, id in links if id not in anchors(page.parent / (to or page))] == []
