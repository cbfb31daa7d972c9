"""The text of a baseline. A line names a requirement or, as in format 1, a check."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from pytest_flowbudget._values.errors import InputError
from pytest_flowbudget._values.text import brief
from pytest_flowbudget.conformance.requirements import REQUIREMENTS

EVERY = ""
_FORMAT = 2
_FORMAT_LINE = re.compile(r"#\s*flowbudget\s+baseline,\s+format\s+([0-9]{1,9})")
_SECTION = re.compile(r"\[\s*([^\s\]]+)\s*\]")


@dataclass(frozen=True)
class Line:
    """With a check and no requirements, it excuses whatever that check finds."""

    check: str | None
    requirements: tuple[str, ...]
    reason: str
    number: int = 0
    comments: tuple[str, ...] = ()

    @property
    def key(self) -> str:
        return self.check or self.requirements[0]


@dataclass
class BaselineFile:
    """Lines above any `[name]` hold for every implementation; those below, for that one."""

    sections: dict[str, dict[str, Line]] = field(default_factory=lambda: {EVERY: {}})
    closing_comments: list[str] = field(default_factory=list)

    def text(self) -> str:
        return "".join(f"{line}\n" for line in self._lines())

    def _lines(self) -> Iterator[str]:
        yield f"# flowbudget baseline, format {_FORMAT}"
        for name, lines in self.sections.items():
            if name != EVERY:
                yield f"\n[{name}]"
            for line in lines.values():
                fields = [line.check, ", ".join(line.requirements), f"# {line.reason}"]
                yield from line.comments
                yield "  ".join(filter(None, fields))
        yield from self.closing_comments


def parse(text: str, path: Path) -> BaselineFile:
    file = BaselineFile()
    section, comments = file.sections[EVERY], list[str]()
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        try:
            if version := _FORMAT_LINE.fullmatch(line):
                if int(version[1]) > _FORMAT:
                    raise ValueError(f"format {version[1]} needs a newer pytest-flowbudget")
            elif line.startswith("#"):
                comments.append(line)
            elif heading := _SECTION.fullmatch(line):
                section = file.sections.setdefault(heading[1], {})
            elif line:
                read = Line(*_fields(line), number, tuple(comments))
                if read.key in section:
                    raise ValueError(f"{read.key} is also on line {section[read.key].number}")
                section[read.key], comments = read, []
        except ValueError as error:
            raise InputError(f"{path}:{number}: {error}") from None
    file.closing_comments = comments
    return file


def _fields(line: str) -> tuple[str | None, tuple[str, ...], str]:
    fields, _, reason = line.partition("#")
    names = fields.replace(",", " ").split()
    check = names.pop(0) if names and "::" in names[0] else None
    if not reason.strip() or not check and len(names) != 1:
        raise ValueError("expected REQUIREMENT # reason")
    for unknown in (name for name in names if name not in REQUIREMENTS):
        raise ValueError(
            f"{brief(unknown)[1:-1]} is no requirement. `flowbudget explain` lists them."
        )
    return check, tuple(names), reason.strip()
