"""The result of one check on one implementation, as the JSON report has it."""

from collections.abc import Mapping
from typing import Any, TypedDict


class CheckRecord(TypedDict):
    id: str
    nodeid: str
    kind: str
    requirements: list[str]
    outcome: str
    message: str
    # Unsupported, at no cost to the verdict.
    optional: bool
    failures: list[dict[str, Any]]
    # The broken requirements that the baseline excuses.
    known: list[str]
    notes: list[str]


def broken_in(record: CheckRecord) -> list[str]:
    return list(dict.fromkeys(id for each in record["failures"] for id in each["requirements"]))


def with_replay(failure: Mapping[str, Any]) -> str:
    return str(failure["text"]) + (f"\nreplay: {failure['replay']}" if "replay" in failure else "")
