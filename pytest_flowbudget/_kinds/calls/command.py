"""An agent's command line."""

import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pytest_flowbudget._harness.command_line import split_command
from pytest_flowbudget._values.errors import AdapterError

_EXAMPLE = "'agent:my-agent --max-cost {dollars} --task hi'"
# For the one that a scenario does not limit, where a command takes both.
_OUT_OF_REACH = {"dollars": "1000000", "tokens": "1000000000"}


def is_command_source(source: str) -> bool:
    """`agent:` with only a dotted name after it is a module and its attribute."""
    return source.startswith("agent:") and not re.fullmatch(r"agent:[^\W\d][\w.]*", source)


@dataclass(frozen=True)
class Command:
    words: tuple[str, ...]
    # Where pytest started. The command runs elsewhere.
    folder: str

    @classmethod
    def read(cls, line: str, source: str) -> Self:
        words = split_command(line, source, _EXAMPLE)
        program = shutil.which(words[0])
        if program is None:
            why = "is not executable" if os.path.isfile(words[0]) else "was not found"
            raise AdapterError(source, f"the command {words[0]} {why}")
        command = cls((os.path.abspath(program), *map(_resolved, words[1:])), os.getcwd())
        if not command.dimensions:
            raise AdapterError(
                source,
                "its command line has neither {dollars} nor {tokens}, so the kit cannot set its "
                f"limit. Put one where the limit goes, as in {_EXAMPLE}",
            )
        return command

    @property
    def dimensions(self) -> list[str]:
        return [name for name in _OUT_OF_REACH if any(f"{{{name}}}" in w for w in self.words)]

    @property
    def name(self) -> str:
        """That of its script or module, if the program is an interpreter."""
        if self.words[1:2] == ("-m",) and Path(self.words[0]).name.startswith("python"):
            return self.words[2]
        return Path(next(filter(os.path.isfile, self.words[1:2]), self.words[0])).stem

    def argv(self, dimension: str, limit: str, url: str) -> list[str]:
        values = _OUT_OF_REACH | {dimension: limit, "url": url}
        return [re.sub(r"\{(dollars|tokens|url)}", lambda m: values[m[1]], w) for w in self.words]


def _resolved(word: str) -> str:
    if os.path.isfile(word):
        return os.path.abspath(word)
    option, _, value = word.partition("=")
    return f"{option}={os.path.abspath(value)}" if os.path.isfile(value) else word
