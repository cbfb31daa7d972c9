"""The entries of a journal in our own form, whichever form its values have."""

from collections.abc import Iterable, Iterator
from typing import Any

from pytest_flowbudget._audit.envelope import OpenRun, translate
from pytest_flowbudget._values.errors import InputError
from pytest_flowbudget._values.text import brief

Numbered = tuple[int, Any]

MOST_OPEN_RUNS = 15_000
KNOWN_TYPES = ("run.started", "step.spawned", "step.completed", "run.completed")


class NotAJournal(InputError):
    pass


def plain_entries(values: Iterable[Numbered], file: str | None = None) -> Iterator[Numbered]:
    """Ours pass through; an envelope, bare or in a line of `flows replay --json`, is translated."""
    runs: dict[str, OpenRun] = {}
    source, recognised = file or "journal", False
    for numbered in values:
        number, value = numbered
        if type(value) is not dict or "type" not in value:
            error = InputError if recognised else NotAJournal
            if type(value) is not dict:
                raise error(f"{source}:{number}: an entry is a JSON object, not {brief(value)}")
            # The `spend` beside a replay's `event` would count the run twice.
            envelope = value["event"] if isinstance(value.get("event"), dict) else value
            if not isinstance(envelope.get("entry_type"), str):
                raise error(f"{source}:{number}: no journal entry: it has no type or entry_type")
            numbered = number, (value := translate(envelope, runs))
            if len(runs) > MOST_OPEN_RUNS:
                raise too_many_open_runs(source, number)
        recognised = recognised or value["type"] in KNOWN_TYPES
        yield numbered
    if not recognised and file:
        raise NotAJournal(f"{source}:1: no entry of a run or a step; is this a journal?")


def too_many_open_runs(file: str, line: int) -> InputError:
    return InputError(
        f"{file}:{line}: more runs are unfinished than the limit of {MOST_OPEN_RUNS:,}; "
        "audit fewer flows or days at a time"
    )
