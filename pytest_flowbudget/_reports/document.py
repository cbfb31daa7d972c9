"""The results of a run as one document: the JSON report, and the source of every other."""

import platform
from collections import defaultdict
from collections.abc import Mapping
from importlib import metadata
from typing import Any, TypedDict

from pytest_flowbudget._harness.checks import Check
from pytest_flowbudget._harness.context import Settings
from pytest_flowbudget._harness.implementation import Implementation
from pytest_flowbudget._running.catalog import checks_for
from pytest_flowbudget.conformance.requirements import REQUIREMENTS, is_must

_GRAVITY = ("failed", "known_failure", "advisory")


class Record(TypedDict):
    """One check on one implementation. `optional`: unsupported, at no cost to the verdict."""

    id: str
    nodeid: str
    kind: str
    requirements: list[str]
    outcome: str
    message: str
    optional: bool
    failures: list[dict[str, Any]]


def with_replay(failure: Mapping[str, Any]) -> str:
    return str(failure["text"]) + (f"\nreplay: {failure['replay']}" if "replay" in failure else "")


def build_document(
    implementations: list[Implementation], records: Mapping[str, list[Record]], settings: Settings
) -> dict[str, Any]:
    return {
        "version": 1,
        "seed": settings.seed,
        "examples": settings.examples,
        "implementations": [_implementation(each, records[each.name]) for each in implementations],
    }


def versions() -> dict[str, str]:
    packages = ("pytest-flowbudget", "pytest", "hypothesis")
    return {name: metadata.version(name) for name in packages} | {
        "python": platform.python_version()
    }


def _implementation(implementation: Implementation, records: list[Record]) -> dict[str, Any]:
    by_id = {record["id"]: record for record in records}
    results = [(check, by_id.get(check.id)) for check in checks_for(implementation.kinds)]
    of_kind = {
        kind: [(check, record) for check, record in results if kind in check.kinds]
        for kind in implementation.kinds
    }
    return {
        "name": implementation.name,
        "source": implementation.source,
        "verdicts": {kind: _verdict(of_kind[kind]) for kind in of_kind},
        "causes": _causes(records),
        "not_tested": [gap for kind in of_kind for gap in _gaps(kind, of_kind[kind])],
        "requirements": _standing(implementation, results),
        "checks": records,
    }


def _verdict(results: list[tuple[Check, Record | None]]) -> str:
    if any(record and record["outcome"] in ("failed", "error") for _, record in results):
        return "fails"
    return "partial" if any(_leaves_a_must_open(*result) for result in results) else "conforms"


def _leaves_a_must_open(check: Check, record: Record | None) -> bool:
    if record and record["outcome"] == "known_failure":
        return any(map(is_must, record["requirements"]))
    skipped = record is None or record["outcome"] == "unsupported" and not record["optional"]
    return skipped and is_must(check.requirements[0])


def _why_not_tested(record: Record | None) -> str | None:
    if record is None:
        return "deselected"
    return {"unsupported": record["message"], "known_failure": "baselined"}.get(record["outcome"])


def _gaps(kind: str, results: list[tuple[Check, Record | None]]) -> list[dict[str, Any]]:
    gaps: dict[str, list[list[str]]] = defaultdict(list)
    for check, record in results:
        if why := _why_not_tested(record):
            named = (
                record["requirements"] if record and why == "baselined" else check.requirements[:1]
            )
            gaps[why].append(list(named))
    return [
        {
            "kind": kind,
            "why": why,
            "checks": len(checks),
            "requirements": [id for id in REQUIREMENTS if any(id in named for named in checks)],
        }
        for why, checks in gaps.items()
    ]


def _causes(records: list[Record]) -> list[dict[str, Any]]:
    """By requirement, with its shortest failure. The root cause trips most checks: it is first."""
    found: dict[tuple[str, str], list[tuple[Record, dict[str, Any]]]] = defaultdict(list)
    for record in records:
        for failure in record["failures"]:
            for id in failure["requirements"]:
                known = record["outcome"] == "known_failure"
                outcome = "known_failure" if known else "failed" if is_must(id) else "advisory"
                found[outcome, id].append((record, failure))
    causes = []
    # Whatever is wrong with the totals shows in every refusal too, so that one goes last.
    rank = {
        key: (_GRAVITY.index(key[0]), key[1] == "gate.refusal", -len(found[key])) for key in found
    }
    for outcome, id in sorted(found, key=rank.__getitem__):
        record, failure = min(found[outcome, id], key=lambda pair: len(pair[0]["message"]))
        causes.append(
            {
                "requirement": id,
                "title": REQUIREMENTS[id].title,
                "outcome": outcome,
                "checks": len({record["id"] for record, _ in found[outcome, id]}),
                "nodeid": record["nodeid"],
                "failure": failure,
            }
        )
    return causes


def _standing(
    implementation: Implementation, results: list[tuple[Check, Record | None]]
) -> dict[str, str]:
    """For each requirement that binds it: how it was broken, or else how far it was tested."""
    broken = {
        c["requirement"]: c["outcome"] for c in reversed(_causes([r for _, r in results if r]))
    }
    standing = {}
    for id, requirement in REQUIREMENTS.items():
        covering = (record for check, record in results if id in check.requirements)
        outcomes = {record["outcome"] if record else None for record in covering}
        if set(requirement.binds) & set(implementation.kinds):
            standing[id] = broken.get(id) or _how_far_tested(outcomes)
    return standing


def _how_far_tested(outcomes: set[str | None]) -> str:
    if outcomes & {"failed", "known_failure", "error"}:
        return "hidden"
    if outcomes <= {"passed", "advisory"}:
        return "passed"
    return "partly" if outcomes & {"passed", "advisory"} else "untested"
