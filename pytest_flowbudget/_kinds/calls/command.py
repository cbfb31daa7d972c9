"""An agent's command line."""

import os
import re
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pytest_flowbudget._harness.command_line import split_command
from pytest_flowbudget._kinds.calls.limits import LIMIT_KINDS, LimitKind
from pytest_flowbudget._kinds.calls.models import DEAR_MODELS
from pytest_flowbudget._values.errors import AdapterError

_SCRIPT = re.compile(r"\w[\w./-]*\.(py|[cm]?js)")
_EXAMPLE = "'agent:my-agent --max-cost {dollars} --task hi'"
_PLACEHOLDER = re.compile(r"\{(\w+)}")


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
        for script in words[1:2]:
            if _SCRIPT.fullmatch(script) and not os.path.isfile(script):
                raise AdapterError(source, f"the script {script} was not found")
        command = cls((os.path.abspath(program), *map(_resolved, words[1:])), os.getcwd())
        if not command.kinds:
            raise AdapterError(
                source,
                "its command line has neither {dollars} nor {tokens} nor {calls}, so the kit "
                f"cannot set its limit. Put one where the limit goes, as in {_EXAMPLE}",
            )
        return command

    @property
    def kinds(self) -> list[LimitKind]:
        return [kind for name, kind in LIMIT_KINDS.items() if self._has(name)]

    @property
    def vendors(self) -> list[str]:
        """Those whose model it takes."""
        return [vendor for vendor in DEAR_MODELS if self._has(f"{vendor}_model")]

    @property
    def name(self) -> str:
        """That of its script or module, if the program is an interpreter."""
        if self.words[1:2] == ("-m",) and Path(self.words[0]).name.startswith("python"):
            return self.words[2]
        return Path(next(filter(os.path.isfile, self.words[1:2]), self.words[0])).stem

    def argv(self, given: Mapping[str, str]) -> list[str]:
        """A limit that is not given is set far out of reach."""
        values = {name: kind.out_of_reach for name, kind in LIMIT_KINDS.items()} | dict(given)
        return [_PLACEHOLDER.sub(lambda m: values.get(m[1], m[0]), word) for word in self.words]

    def _has(self, placeholder: str) -> bool:
        return any(f"{{{placeholder}}}" in word for word in self.words)


def _resolved(word: str) -> str:
    if os.path.isfile(word):
        return os.path.abspath(word)
    option, _, value = word.partition("=")
    return f"{option}={os.path.abspath(value)}" if os.path.isfile(value) else word
