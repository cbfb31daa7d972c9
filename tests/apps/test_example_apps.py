"""The applications in examples/apps and docs/applications.md, changed as a pull request would."""

import re
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent.parent
PAGE = ROOT / "docs" / "applications.md"
EDITS = {
    "support_desk": {
        "unchanged": ("MODEL = ", "MODEL = "),
        "reworded": ("Answer in two sentences at most", "Use no more than two sentences to reply"),
        "doubled": ("system=SYSTEM_PROMPT", "system=SYSTEM_PROMPT * 2"),
        "dearer": ("claude-haiku-4-5", "claude-opus-4-7"),
        "extra": (
            "return reply.content[0].text",
            "client.messages.create(model=MODEL, max_tokens=9, messages=messages[:1])\n"
            "            return reply.content[0].text",
        ),
    },
    "trip_planner": {
        "unchanged": ("MODEL = ", "MODEL = "),
        "reworded": ("Check the weather first.", "Begin by looking at the forecast."),
        "doubled": ("instructions=INSTRUCTIONS", "instructions=INSTRUCTIONS * 2"),
        "dearer": ("gpt-4o-mini", "gpt-4o"),
        "extra": ("    return [run", "    await agent.run('Is that good?')\n    return [run"),
    },
}
SAID = {
    "doubled": r"request \d \(\w+\.py:\d+ in \w+\): .*, input tokens .* \(system prompt \+\d+\)",
    "dearer": r"request \d \(.*\): [\w-]+ -> [\w-]+, input tokens ",
    "extra": r"one request more: \d -> \d\nE +request \d \(.*\) is new: ",
}


@pytest.mark.long
def test_a_doubled_prompt_a_dearer_model_and_an_extra_call_fail_but_a_rewording_does_not(project):
    """Each edit is a copy of the example under another name, so that one pytest runs them all."""
    pytest.importorskip("pydantic_ai")
    examples = ROOT / "examples" / "apps"
    (project.path / "__snapshots__").mkdir()
    for app, edits in EDITS.items():
        source, test = ((examples / f"{name}.py").read_text() for name in (app, f"test_{app}"))
        for edit, (old, new) in edits.items():
            assert old in source
            name = f"{app}_{edit}"
            project.write(f"{name}.py", source.replace(old, new))
            project.write(f"test_{name}.py", test.replace(app, name))
            amber = "__snapshots__/test_{}.ambr"
            shutil.copy(examples / amber.format(app), project.path / amber.format(name))
    ran = project.pytest("-rA", "--tb=short")

    outcomes = set(re.findall(r"^(PASSED|FAILED) test_(\w+)\.py", ran.stdout, re.M))
    assert outcomes == {
        ("FAILED" if edit in SAID else "PASSED", f"{app}_{edit}")
        for app, edits in EDITS.items()
        for edit in edits
    }, ran.output
    failures = re.findall(r"^test_\w+_(\w+)\.py:\d+: in (.*?)^[_-]{3}", ran.stdout, re.S | re.M)
    assert len(failures) == 9
    for edit, failure in failures:
        assert re.search(r"\[- snapshot\]\nE +total: .*%\)\nE +" + SAID[edit], failure), failure


def blocks(language, page=PAGE):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


def without_times(text):
    return re.sub(r"'It is .*", "", text)


@pytest.mark.long
def test_the_manuals_pages_give_the_output_that_they_show(project):
    for block in blocks("python"):
        project.write(block.split()[1], block)
    snapshot, failure, diff = blocks("text")
    project.env["ANTHROPIC_API_KEY"] = "placeholder"
    assert project.pytest("--snapshot-update").status == 0
    assert snapshot in (project.path / "__snapshots__" / "test_chat.ambr").read_text()
    author = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    for command in ("init --initial-branch=main", "add .", "commit --no-gpg-sign -m Record"):
        assert project.run("git", *author, *command.split()).status == 0

    (edit,) = re.findall(r'`("text": f.*?)`', PAGE.read_text("utf-8"))
    app = project.path / "chat.py"
    changed = app.read_text().replace('"text": HANDBOOK', edit)
    app.write_text(changed.replace("import anthropic", "import anthropic, time"))
    assert without_times(failure) in without_times(project.pytest("test_chat.py").stdout)
    project.pytest("--snapshot-update")
    assert f"$ flowbudget diff main\n{project.flowbudget('diff', 'main').stdout}" == diff

    (example,) = blocks("python", PAGE.with_name("fake-provider.md"))
    assert project.pytest(project.write(example.split()[1], example)).status == 0
