"""What the terminal says of one implementation. docs/running.md defines each word."""

import textwrap
from collections import Counter
from collections.abc import Iterator
from typing import Any

from pytest_flowbudget._reports.document import merged
from pytest_flowbudget._reports.record import with_replay
from pytest_flowbudget._running.runner import NOT_RUN
from pytest_flowbudget._values.text import counted, printable
from pytest_flowbudget.conformance.requirements import REQUIREMENTS

# In place of `fails`, where only errors are the cause.
NOT_JUDGED = "could not be judged: see the error"
_LABEL = {"failed": "broken", "advisory": "advisory", "known_failure": "known"}
_NOT_OFFERED = "not offered: "
_INDENT = " " * 12
_MOST_NAMED, _MOST_NOT_OFFERED = 12, 3


def summary(implementation: dict[str, Any], room: int | None) -> list[str]:
    """A line for each broken requirement, and at most `room` others. `None` is for `-v`."""
    lines = []
    for cause in implementation["causes"]:
        checks = counted(cause["checks"], "check")
        checks += "" if cause["failure"]["repeats"] else "; does not repeat"
        if amount := cause["failure"].get("amount"):
            checks += f"; {amount}"
        text = f"{cause['requirement']}: {cause['title']} ({checks})"
        lines.append(_labelled(_LABEL[cause["outcome"]], text))
        lines += _explanation(cause) if room is None else []
    others = [_labelled(*pair) for pair in _others(implementation, verbose=room is None)]
    if room is not None and len(others) > room:
        others[room - 1 :] = [f"-v shows {len(others) - room + 1} more lines"]
    return lines + others


def _labelled(label: str, text: str) -> str:
    return f"{label:10}  {printable(text)}"


def _explanation(cause: dict[str, Any]) -> list[str]:
    requirement, failure = REQUIREMENTS[cause["requirement"]], cause["failure"]
    lines = textwrap.wrap(f"{requirement.rule} {requirement.mend}", 86)
    if cause["outcome"] != "failed":  # Pytest has not shown it.
        message = with_replay(failure).split("\n")[len(failure["requirements"]) :]
        lines += [line.removeprefix("  ") for line in message]
    return [_INDENT + line for line in lines]


def _others(implementation: dict[str, Any], verbose: bool) -> Iterator[tuple[str, str]]:
    checks = implementation["checks"]
    if errors := [check["id"] for check in checks if check["outcome"] == "error"]:
        yield "error", f"{counted(len(errors), 'check')} gave no result: {_some(errors, 1)}"
    for why, count in Counter(c["message"] for c in checks if c["outcome"] == "error").items():
        if why.startswith(NOT_RUN):
            yield "error", f"{count} of them: {why}"
    if unnamed := sum(c["outcome"] == "failed" and not c["requirements"] for c in checks):
        yield "broken", f"{counted(unnamed, 'more check')}, in ways that do not repeat"
    if leaks := implementation["leaking_advisories"]:
        yield "leaks", f"spend can get through by {', '.join(leaks)}, so it is partial at best"
    if implementation["designs"]:
        yield "by design", "; ".join(implementation["designs"])
    yield from (("not tested", text) for text in _not_tested(implementation, verbose))
    for label, standing in (("unchecked", "untested"), ("hidden", "hidden")):
        if ids := [id for id, each in implementation["requirements"].items() if each == standing]:
            yield label, _some(ids, len(ids) if verbose else _MOST_NAMED)
    yield from (("note", note) for note in _notes(implementation["notes"], verbose))


def _notes(notes: list[str], verbose: bool) -> list[str]:
    """What it does not offer takes one line."""
    lacking = [note.removeprefix(_NOT_OFFERED) for note in notes if note.startswith(_NOT_OFFERED)]
    others = [note for note in notes if not note.startswith(_NOT_OFFERED)]
    shown = _some(lacking, len(lacking) if verbose else _MOST_NOT_OFFERED, "; ")
    return [*others, _NOT_OFFERED + shown] if lacking else others


def _not_tested(implementation: dict[str, Any], verbose: bool) -> list[str]:
    gaps = [gap for gap in implementation["not_tested"] if gap["why"] != "baselined"]
    if verbose:
        return [f"{gap['why']} ({counted(gap['checks'], gap['kind'] + ' check')})" for gap in gaps]
    deselected = sum(gap["checks"] for gap in gaps if gap["why"] == "deselected")
    reasons = merged(gap["why"] for gap in gaps if gap["why"] != "deselected")
    lacking = [why for why in reasons if why.startswith("unsupported: ")]
    lacking += [f"deselected: {counted(deselected, 'check')}"] if deselected else []
    untried = [why for why in reasons if why.startswith("it never ")]  # Each says what to do.
    others = [why for why in reasons if why not in lacking + untried]
    return untried + ["; ".join(group) for group in (lacking, others) if group]


def _some(names: list[str], most: int, separator: str = ", ") -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return separator.join(names[:most]) + more
