"""The examples of docs/running.md print what it shows."""

import re
import shlex
from pathlib import Path

PAGE = (Path(__file__).parents[2] / "docs" / "running.md").read_text("utf-8")


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.S | re.M)


def test_each_command_prints_what_is_shown(project, warm):
    for block in blocks("python"):
        project.write(block.split()[1], block)
    commands = re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", "".join(blocks("console")), re.M)
    statuses = []
    for command, shown in commands:
        program, *arguments = shlex.split(command)
        ran = (
            project.pytest(*arguments) if program == "pytest" else project.run(program, *arguments)
        )
        statuses.append(ran.status)

        for part in shown.split("...\n"):
            assert part in ran.stdout
    assert statuses == [1, 0, 0]
