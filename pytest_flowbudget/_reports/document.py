"""The results of a run as one document: the JSON report, and the source of every other."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import chain
from typing import Any

from pytest_flowbudget._harness.checks import Check
from pytest_flowbudget._harness.implementation import Implementation
from pytest_flowbudget._reports.record import CheckRecord, broken_in
from pytest_flowbudget._running.catalog import checks_for
from pytest_flowbudget._values.errors import (
    DOES_NOT_BIND,
    DOES_NOT_STREAM,
    HIDDEN_BY,
    NEVER_STREAMED,
)
from pytest_flowbudget.conformance.requirements import REQUIREMENTS, is_must

_GRAVITY = ("failed", "advisory", "known_failure")
# Reasons that begin so are lists, and are shown as one.
_LISTS = ("unsupported: ", "not claimed: ", "the adapter has no ", "not offered: ", HIDDEN_BY)
_Results = list[tuple[Check, CheckRecord | None]]


def why_it_shows_nothing(implementation: Implementation, records: list[CheckRecord]) -> str | None:
    """A selection of checks may fairly hold only known failures. A whole run may not."""
    outcomes = {record["outcome"] for record in records}
    is_whole = len(records) >= len(checks_for(implementation.kinds))
    if outcomes <= ({"unsupported", "known_failure", "advisory"} if is_whole else {"unsupported"}):
        return "passed no check at all"
    passed = {id for r in records if r["outcome"] == "passed" for id in r["requirements"]}
    never_met = {id for record in records for id in record["known"]} - passed
    basic = (id for id in never_met if is_whole and REQUIREMENTS[id].is_basic)
    return next((f"passed no check of {id}" for id in basic), None)


def beside_other_modes(
    records: list[CheckRecord], modes: Iterable[list[CheckRecord]]
) -> list[CheckRecord]:
    """If one mode of an adapter streams, it costs the others nothing that they do not."""
    streamed = {
        record["id"]
        for record in chain.from_iterable(modes)
        if record["outcome"] != "error" and not record["message"].startswith(NEVER_STREAMED)
    }
    return [
        record | {"optional": True, "message": DOES_NOT_STREAM}
        if record["id"] in streamed and record["message"].startswith(NEVER_STREAMED)
        else record
        for record in records
    ]


def describe(
    implementation: Implementation, records: list[CheckRecord], *, best_verdict: str
) -> dict[str, Any]:
    by_id = {record["id"]: record for record in records}
    results = [(check, by_id.get(check.id)) for check in checks_for(implementation.kinds)]
    results = [(check, r) for check, r in results if not r or r["message"] != DOES_NOT_BIND]
    of_kind = {
        kind: [(check, record) for check, record in results if kind in check.kinds]
        for kind in implementation.kinds
    }
    causes, designs = _causes(records), implementation.designs
    standing = _standing(implementation, results, causes)
    return {
        "name": implementation.name,
        "source": implementation.source,
        "verdicts": {
            kind: _verdict(of_kind[kind], bool(designs[kind]), best_verdict) for kind in of_kind
        },
        "not_judged": [kind for kind in of_kind if _could_not_be_judged(of_kind[kind])],
        "leaking_advisories": _leaks(results),
        "designs": list(dict.fromkeys(line for lines in designs.values() for line in lines)),
        "notes": list(dict.fromkeys(note for record in records for note in record["notes"])),
        "causes": causes,
        "not_tested": [gap for kind in of_kind for gap in _gaps(kind, of_kind[kind], standing)],
        "requirements": standing,
        "checks": records,
    }


def merged(reasons: Iterable[str]) -> list[str]:
    """ "unsupported: a" and "unsupported: a, b" are "unsupported: a, b"."""
    lists: dict[str, set[str]] = defaultdict(set)
    for reason in reasons:
        start = _start_of(reason)
        lists[start].update(reason.removeprefix(start).split(", "))
    return [start + ", ".join(sorted(items)) for start, items in lists.items()]


def _start_of(reason: str) -> str:
    return next(filter(reason.startswith, _LISTS), reason)


def _verdict(results: _Results, has_designs: bool, best: str) -> str:
    if any(record and record["outcome"] in ("failed", "error") for _, record in results):
        return "fails"
    is_open = has_designs or _leaks(results) or any(_leaves_a_must_open(*r) for r in results)
    return "partial" if is_open and best == "conforms" else best


def _leaks(results: _Results) -> list[str]:
    """The advisories that let spend through."""
    broken = {id for _, record in results if record for id in broken_in(record)}
    return [id for id, each in REQUIREMENTS.items() if each.lets_spend_through and id in broken]


def _could_not_be_judged(results: _Results) -> bool:
    """It fails only for errors: nothing is known to be broken."""
    outcomes = {record["outcome"] for _, record in results if record}
    return "error" in outcomes and "failed" not in outcomes


def _leaves_a_must_open(check: Check, record: CheckRecord | None) -> bool:
    if record and record["known"]:
        return any(map(is_must, record["known"]))
    skipped = record is None or record["outcome"] == "unsupported" and not record["optional"]
    return skipped and is_must(check.requirements[0])


def _why_not_tested(record: CheckRecord | None) -> str | None:
    if record is None:
        return "deselected"
    return {"unsupported": record["message"], "known_failure": "baselined"}.get(record["outcome"])


def _gaps(kind: str, results: _Results, standing: dict[str, str]) -> list[dict[str, Any]]:
    """Each lists only the requirements that no other check tested."""
    gaps: dict[str, list[tuple[str, Iterable[str]]]] = defaultdict(list)
    for check, record in results:
        if why := _why_not_tested(record):
            untested = [id for id in check.requirements if standing.get(id) == "untested"]
            gaps[_start_of(why)].append((why, record and record["known"] or untested))
    return [
        {
            "kind": kind,
            "why": merged(why for why, _ in checks)[0],
            "checks": len(checks),
            "requirements": [id for id in REQUIREMENTS if any(id in ids for _, ids in checks)],
        }
        for checks in gaps.values()
    ]


def _causes(records: list[CheckRecord]) -> list[dict[str, Any]]:
    """By requirement: first those that let the most through, then those that fail most checks."""
    found: dict[tuple[str, str], list[tuple[CheckRecord, dict[str, Any]]]] = defaultdict(list)
    for record in records:
        for failure in record["failures"]:
            for id in failure["requirements"]:
                level = "failed" if is_must(id) else "advisory"
                found["known_failure" if id in record["known"] else level, id].append(
                    (record, failure)
                )
    causes: list[dict[str, Any]] = []
    for (outcome, id), pairs in found.items():
        record, failure = min(
            pairs, key=lambda p: (not p[1]["repeats"], -_overspend(p[1]), len(p[0]["message"]))
        )
        causes.append(
            {
                "requirement": id,
                "title": REQUIREMENTS[id].title,
                "outcome": outcome,
                "checks": len({record["id"] for record, _ in pairs}),
                "nodeid": record["nodeid"],
                "failure": failure,
            }
        )
    return sorted(
        causes,
        key=lambda c: (_GRAVITY.index(c["outcome"]), -_overspend(c["failure"]), -c["checks"]),
    )


def _overspend(failure: dict[str, Any]) -> float:
    overspend = failure.get("overspend", 0)
    return float("inf" if overspend == "unbounded" else overspend)


def _standing(
    implementation: Implementation, results: _Results, causes: list[dict[str, Any]]
) -> dict[str, str]:
    """For each requirement that binds it: how it was broken, or else how far it was tested."""
    broken = {cause["requirement"]: cause["outcome"] for cause in reversed(causes)}
    outcomes: dict[str, set[str | None]] = defaultdict(set)
    for check, record in results:
        for id in check.requirements:
            outcomes[id].add(_outcome(record))
    return {
        id: broken.get(id) or _how_far_tested(outcomes[id])
        for id, requirement in REQUIREMENTS.items()
        if set(requirement.binds) & set(implementation.kinds)
        and (id in outcomes or id in broken or not id.startswith("call."))
    }


def _outcome(record: CheckRecord | None) -> str | None:
    """A check may stand down, having seen that another fault is in its way."""
    if record and record["outcome"] == "unsupported" and record["message"].startswith(HIDDEN_BY):
        return "hidden"
    return record["outcome"] if record else None


def _how_far_tested(outcomes: set[str | None]) -> str:
    if outcomes & {"passed", "advisory"}:
        return "passed" if outcomes <= {"passed", "advisory"} else "partly"
    return "hidden" if outcomes & {"failed", "known_failure", "hidden"} else "untested"
