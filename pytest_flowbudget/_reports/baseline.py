"""Known failures: which ones a baseline excuses, which of its lines are stale, and its update."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from pytest_flowbudget._harness.implementation import Implementation
from pytest_flowbudget._reports.baseline_file import EVERY, BaselineFile, Line, parse
from pytest_flowbudget._reports.record import CheckRecord, broken_in
from pytest_flowbudget._running.catalog import checks_for
from pytest_flowbudget._values.errors import InputError
from pytest_flowbudget._values.json_text import read_text
from pytest_flowbudget.conformance.requirements import REQUIREMENTS

# The release that wrote format 1 gave some findings other names than they have now. These are the
# beginnings of the old names, and of those that each may have become.
_ANY_CAUSE = ("gate.", "window.", "spend.")
_RENAMED = {
    **dict.fromkeys(("gate.equality", "gate.under", "gate.refusal", "window."), _ANY_CAUSE),
    **dict.fromkeys(("gate.", "spend.", "journal.order"), ("gate.exceeded",)),
}
_BY_CHANCE = "(only generated checks find it)"


@dataclass(frozen=True)
class Baseline:
    path: Path
    file: BaselineFile
    # At another seed or depth, the generated checks may miss what they found before.
    usual_examples: bool

    @classmethod
    def read(cls, path: Path, *, may_be_new: bool, usual_examples: bool) -> Self:
        if not path.exists() and not may_be_new:
            raise InputError(
                f"{path}: no such baseline. Write it with --flowbudget-baseline-update."
            )
        return cls(path, parse(read_text(path) if path.exists() else "", path), usual_examples)

    def excuses(self, name: str, record: CheckRecord) -> dict[str, str]:
        """The reason for each broken requirement that is listed, for whichever check."""
        lines = self._lines_for(name)
        reasons = {id: _reason(line, id) for line in lines.values() for id in line.requirements}
        if own := lines.get(record["id"]):
            reasons |= dict.fromkeys(_excused_by(own, record), own.reason)
        return {id: reasons[id] for id in broken_in(record) if id in reasons}

    def stale_lines(
        self, implementations: list[Implementation], records: Mapping[str, list[CheckRecord]]
    ) -> Iterator[str]:
        runs = {
            each: _Run(each, records[each.name], self._lines_for(each.name), self.usual_examples)
            for each in implementations
        }
        for each, run in runs.items():
            modes = [other for other in implementations if other.source == each.source]
            for line in run.lines.values():
                is_shared = line in self.file.sections[EVERY].values()
                # A line for every mode of one adapter is needed while any mode needs it.
                if is_shared and not all(runs[mode].why_stale(line) for mode in modes):
                    continue
                if news := run.why_stale(line):
                    advice = "remove it"
                    if is_shared and len(modes) < len(implementations):
                        advice += ", or move it under a [name]"
                    problem = f"{line.key} {news} for {each.name}"
                    yield f"{self.path}:{line.number}: stale baseline line: {problem}; {advice}"

    def update(
        self, implementations: list[Implementation], records: Mapping[str, list[CheckRecord]]
    ) -> None:
        """Keeps reasons and comments, and the lines that were not fully checked."""
        sections = self.file.sections
        by_name = len(implementations) > 1 or len(sections) > 1
        runs = (
            _Run(each, records[each.name], self._lines_for(each.name), self.usual_examples)
            for each in implementations
        )
        updated = {run.name: run.updated_lines() for run in runs}
        for name in sections.keys() - updated.keys() - {EVERY}:
            sections[name] = self._lines_for(name)  # It was not run, so it keeps the shared lines.
        sections[EVERY] = {} if by_name else updated.popitem()[1]
        sections |= updated
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.write_text(self.file.text(), "utf-8")

    def _lines_for(self, name: str) -> dict[str, Line]:
        return self.file.sections[EVERY] | self.file.sections.get(name, {})


class _Run:
    """One implementation's lines, beside what this run found."""

    def __init__(
        self,
        implementation: Implementation,
        records: Sequence[CheckRecord],
        lines: dict[str, Line],
        usual_examples: bool,
    ) -> None:
        self.name, self.lines = implementation.name, lines
        self._checks = {check.id: check for check in checks_for(implementation.kinds)}
        self._records = {record["id"]: record for record in records}
        self._broken = {id for record in records for id in broken_in(record)}
        self._usual_examples = usual_examples

    def why_stale(self, line: Line) -> str | None:
        if not self._deciding_checks(line):
            return "matches no check"
        if not self._is_fully_checked(line) or not self._broken.isdisjoint(line.requirements):
            return None
        if line.check not in self._checks:
            passed = (r for r in self._records.values() if r["outcome"] == "passed")
            held = {id for record in passed for id in record["requirements"]}
            return "now holds" if held.issuperset(line.requirements) else None
        # Which checks show a fault, and under which name, may change with a release of the kit.
        in_use = (other for other in self.lines.values() if self._excused_by(other))
        if any(set(other.requirements) & set(line.requirements) for other in in_use):
            return None
        return "now passes" if self._records[line.check]["outcome"] == "passed" else None

    def updated_lines(self) -> dict[str, Line]:
        undecided = {
            key: line
            for key, line in self.lines.items()
            if self._deciding_checks(line) and not self._is_fully_checked(line)
        }
        known = {id for record in self._records.values() for id in record["known"]}
        lines = undecided | {id: self._line_for(id) for id in REQUIREMENTS if id in known}
        # The old order stays. A comment on a check's line goes to the first line that replaces it.
        ordered = {key: lines[key] for key in self.lines if key in lines} | lines
        for old in (line for key, line in self.lines.items() if key not in ordered):
            heirs = (id for id in (*old.requirements, *self._excused_by(old)) if id in ordered)
            if heir := next(heirs, None):
                comments = ordered[heir].comments + old.comments
                ordered[heir] = replace(ordered[heir], comments=comments)
        return ordered

    def _line_for(self, id: str) -> Line:
        """Its own line, if it has one, with the reasons of the checks' lines that it replaces."""
        own = self.lines.get(id) or Line(None, (id,), "")
        theirs = (
            _reason(line, id)
            for line in self.lines.values()
            if id in (*line.requirements, *self._excused_by(line))
        )
        reasons = [own.reason, *(reason for reason in theirs if reason not in own.reason)]
        finders = (check for check, record in self._records.items() if id in broken_in(record))
        by_chance = all(self._checks[check].is_generated for check in finders)
        default = f"Broken: {REQUIREMENTS[id].title} {_BY_CHANCE * by_chance}".rstrip()
        return replace(own, reason="; ".join(dict.fromkeys(filter(None, reasons))) or default)

    def _excused_by(self, line: Line) -> list[str]:
        record = self._records.get(line.check or "")
        return _excused_by(line, record) if record else []

    def _deciding_checks(self, line: Line) -> list[str]:
        """A line whose check is gone goes by its requirements, which any check may name."""
        if line.check in self._checks:
            return [line.check]
        kinds = [kind for id in line.requirements for kind in REQUIREMENTS[id].binds]
        return [id for id, check in self._checks.items() if check.kind_for(kinds)]

    def _is_fully_checked(self, line: Line) -> bool:
        check = self._checks.get(line.check or "")
        by_chance = check.is_generated if check else _BY_CHANCE in line.reason
        records = map(self._records.get, self._deciding_checks(line))
        all_ran = all(record and record["outcome"] != "error" for record in records)
        return all_ran and (self._usual_examples or not by_chance)


def _excused_by(line: Line, record: CheckRecord) -> list[str]:
    """What a check's own line excuses: its requirements, and what they are now called."""
    broken = broken_in(record)
    gone = [id for id in line.requirements if id not in broken]
    new_names = [new for old, new in _RENAMED.items() for id in gone if id.startswith(old)]
    excused = []
    for named in (failure["requirements"] for failure in record["failures"]):
        if not line.requirements or any(
            id in line.requirements or any(map(id.startswith, new_names)) for id in named
        ):
            excused += named  # One finding may have gained a second name.
    return excused


def _reason(line: Line, id: str) -> str:
    """A line with several requirements may give a reason for each, in turn."""
    parts = line.reason.split("; ")
    if len(parts) == len(line.requirements) and id in line.requirements:
        return parts[line.requirements.index(id)]
    return line.reason
