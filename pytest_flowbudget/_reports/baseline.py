"""Known failures: one check a line, with the requirements that it may break, and a reason."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pytest_flowbudget._harness.checks import Check
from pytest_flowbudget._harness.implementation import Implementation
from pytest_flowbudget._reports.document import Record
from pytest_flowbudget._running.catalog import checks_for
from pytest_flowbudget._values.errors import InputError
from pytest_flowbudget._values.json_text import read_text
from pytest_flowbudget.conformance.requirements import REQUIREMENTS

_FORMAT = 1
_FORMAT_LINE = re.compile(r"#\s*flowbudget\s+baseline,\s+format\s+([0-9]{1,9})")
_SECTION = re.compile(r"\[\s*([^\s\]]+)\s*\]")
_EVERY = ""


@dataclass(frozen=True)
class _Line:
    requirements: tuple[str, ...]
    reason: str
    number: int = 0
    comments: tuple[str, ...] = ()


class Baseline:
    """Lines above any `[name]` hold for every implementation; those below, for that one."""

    def __init__(self, path: Path, usual_examples: bool) -> None:
        self.path = path
        # At another seed or depth, a generated check may meet any of the known defects, or none.
        self._usual_examples = usual_examples
        self._sections: dict[str, dict[str, _Line]] = {_EVERY: {}}
        self._closing_comments: list[str] = []

    @classmethod
    def read(cls, path: Path, *, may_be_new: bool, usual_examples: bool) -> Self:
        baseline = cls(path, usual_examples)
        if path.exists():
            baseline._parse(read_text(path))
        elif not may_be_new:
            raise InputError(
                f"{path}: no such baseline. Write it with --flowbudget-baseline-update."
            )
        return baseline

    def excuse(self, name: str, check: Check, broken: Collection[str]) -> str | None:
        """The line's reason, unless the check now breaks a requirement that it did not."""
        lines = self._lines_for(name)
        line = lines.get(check.id)
        if line and set(line.requirements or REQUIREMENTS).issuperset(broken):
            return line.reason
        known = {id for other in lines.values() for id in other.requirements}
        is_known = self._is_up_to_chance(check) and known.issuperset(broken)
        return "listed for other checks" if is_known else None

    def _is_up_to_chance(self, check: Check) -> bool:
        return check.is_generated and not self._usual_examples

    def stale_lines(
        self, implementations: list[Implementation], records: Mapping[str, list[Record]]
    ) -> Iterator[str]:
        for implementation in implementations:
            name = implementation.name
            ids = {check.id: check for check in checks_for(implementation.kinds)}
            outcomes = {record["id"]: record["outcome"] for record in records[name]}
            for id, line in self._lines_for(name).items():
                news = {"passed": "now passes", "unsupported": "is now unsupported"}.get(
                    outcomes.get(id, "")
                )
                if id not in ids or news and not self._is_up_to_chance(ids[id]):
                    problem = f"{id} {news or 'matches no check'} for {name}"
                    yield f"{self.path}:{line.number}: stale baseline line: {problem}; remove it"

    def update(
        self, implementations: list[Implementation], records: Mapping[str, list[Record]]
    ) -> None:
        """Keeps reasons and comments, and the lines of checks that did not run."""
        by_name = len(implementations) > 1 or len(self._sections) > 1
        updated = {each.name: self._updated(each, records[each.name]) for each in implementations}
        self._sections[_EVERY] = {} if by_name else updated.popitem()[1]
        self._sections |= updated
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.write_text("".join(f"{line}\n" for line in self._text()), "utf-8")

    def _updated(self, implementation: Implementation, records: list[Record]) -> dict[str, _Line]:
        old, by_id = self._lines_for(implementation.name), {r["id"]: r for r in records}
        lines = {}
        for check in checks_for(implementation.kinds):
            record, before = by_id.get(check.id), old.get(check.id)
            if record and record["outcome"] == "known_failure":
                broken = tuple(record["requirements"])
                reason = " ".join(f"Broken: {REQUIREMENTS[id].title}" for id in broken)
                if before and set(before.requirements or broken) >= set(broken):
                    reason = before.reason
                lines[check.id] = _Line(broken, reason, comments=before.comments if before else ())
            elif before and (record is None or record["outcome"] == "error"):
                lines[check.id] = before
        return lines

    def _lines_for(self, name: str) -> dict[str, _Line]:
        return self._sections[_EVERY] | self._sections.get(name, {})

    def _text(self) -> Iterator[str]:
        yield f"# flowbudget baseline, format {_FORMAT}"
        for name, lines in self._sections.items():
            if name != _EVERY:
                yield f"\n[{name}]"
            for id, line in lines.items():
                yield from line.comments
                yield f"{id}  {', '.join(line.requirements)}  # {line.reason}"
        yield from self._closing_comments

    def _parse(self, text: str) -> None:
        section, comments = self._sections[_EVERY], list[str]()
        for number, line in enumerate(map(str.strip, text.split("\n")), 1):
            if version := _FORMAT_LINE.fullmatch(line):
                if int(version[1]) > _FORMAT:
                    raise self._error(
                        number, f"format {version[1]} needs a newer pytest-flowbudget"
                    )
            elif line.startswith("#"):
                comments.append(line)
            elif heading := _SECTION.fullmatch(line):
                section = self._sections.setdefault(heading[1], {})
            elif line:
                fields, _, reason = line.partition("#")
                id, *requirements = fields.replace(",", " ").split() or [""]
                if "::" not in id or not reason.strip():
                    raise self._error(number, "expected CHECK_ID REQUIREMENTS # reason")
                if id in section:
                    raise self._error(number, f"{id} is also on line {section[id].number}")
                for unknown in set(requirements) - REQUIREMENTS.keys():
                    raise self._error(number, f"{unknown} is no requirement")
                section[id] = _Line(tuple(requirements), reason.strip(), number, tuple(comments))
                comments = []
        self._closing_comments = comments

    def _error(self, number: int, problem: str) -> InputError:
        return InputError(f"{self.path}:{number}: {problem}")
