"""A journal reduced to what every right implementation writes alike."""

from collections.abc import Iterable, Mapping
from typing import Any

from pytest_flowbudget._values.amounts import total_of
from pytest_flowbudget._values.entries import (
    ENDINGS,
    FIELDS_OF_DIMENSION,
    LIMIT_FIELD,
    amounts_of,
    in_units,
    is_amount,
    spend_flaw,
    spend_json,
)

_Entry = dict[str, Any]
_OWED_TYPES = ("step.spawned", "step.completed", "run.completed")
_ENDINGS_WITHOUT_A_STEP = ("success", "budget_exceeded")


def normalized_entries(
    journal: Iterable[Mapping[str, Any]], *, one_run: bool = False
) -> list[_Entry]:
    """Only the owed fields, in the journal's order; a step's adjacent attempts summed."""
    stretches = [_owed(journal)] if one_run else (run for _, run in _stretches(journal))
    return [entry for stretch in stretches for entry in _in_order(stretch)]


def normalized_runs(journal: Iterable[Mapping[str, Any]]) -> list[_Entry]:
    """The same, but a resumed run is one run, and a parallel run is `without_order`."""
    runs: list[list[Mapping[str, Any]]] = []
    unfinished: dict[str, list[Mapping[str, Any]]] = {}
    for run_id, stretch in _stretches(journal):
        if (run := unfinished.pop(repr(run_id), None)) is None:
            runs.append(run := [])
        run += stretch
        if run_id is not None and not _has_ended(run):
            unfinished[repr(run_id)] = run
    return [
        entry for run in runs for entry in (_by_id(run) if is_parallel(run) else _in_order(run))
    ]


def without_order(entries: Iterable[Mapping[str, Any]]) -> list[_Entry]:
    """Each run as if all its steps had started together, and ended in the order of their ids."""
    return [entry for _, run in _stretches(entries) for entry in _by_id(run)]


def is_parallel(entries: Iterable[Mapping[str, Any]]) -> bool:
    """Whether a step has `needs`, or was still running when another one started."""
    spawned: set[str] = set()
    latest = None
    for entry in entries:
        step_id = repr(entry.get("id"))
        if entry["type"] == "step.spawned":
            if entry.get("needs") is not None:
                return True
            spawned.add(latest := step_id)
        elif entry["type"] == "run.completed":
            spawned.clear()
        elif step_id in spawned and step_id != latest:
            return True
    return False


def _owed(journal: Iterable[Mapping[str, Any]]) -> list[Mapping[str, Any]]:
    return [entry for entry in journal if entry.get("type") in _OWED_TYPES]


def _stretches(journal: Iterable[Mapping[str, Any]]) -> list[tuple[Any, list[Mapping[str, Any]]]]:
    """Neighbouring entries of one run, with its id."""
    stretches: list[tuple[Any, list[Mapping[str, Any]]]] = [(None, [])]
    for entry in journal:
        kind = entry.get("type")
        if kind != "run.started" and kind not in _OWED_TYPES:
            continue
        run_id, stretch = stretches[-1]
        is_next = run_id is None and _has_ended(stretch) and kind != "run.completed"
        if is_next or kind == "run.started" or entry.get("run_id", run_id) != run_id:
            stretches.append((entry.get("run_id"), []))
        if kind != "run.started":
            stretches[-1][1].append(entry)
    return stretches


def _has_ended(run: list[Mapping[str, Any]]) -> bool:
    return any(
        last["type"] == "run.completed" and last.get("completionReason") in ENDINGS
        for last in run[-1:]
    )


def _in_order(run: Iterable[Mapping[str, Any]]) -> list[_Entry]:
    """Of several `run.completed`, only one that comes last is kept."""
    entries: list[_Entry] = []
    for entry in run:
        if entries and entries[-1]["type"] == "run.completed":
            entries.pop()
        entries = _with_entry(entries, entry)
    return entries


def _by_id(run: list[Mapping[str, Any]]) -> list[_Entry]:
    steps = [entry for entry in run if entry["type"] != "run.completed"]
    steps.sort(key=lambda entry: (entry["type"] != "step.spawned", str(entry.get("id"))))
    entries = _in_order(steps + [last for last in run[-1:] if last["type"] == "run.completed"])
    # A refusal's totals depend on which steps had ended by then.
    if entries and isinstance(refusal := entries[-1].get("refusal"), dict):
        entries[-1]["refusal"] = {key: refusal[key] for key in ("kind", "model") if key in refusal}
    return entries


def _with_entry(run: list[_Entry], entry: Mapping[str, Any]) -> list[_Entry]:
    kind, step_id = entry["type"], entry.get("id")
    if kind == "run.completed":
        reason = entry.get("completionReason")
        if not run and reason not in _ENDINGS_WITHOUT_A_STEP:  # Refused at preflight.
            return run
        refusal = {"refusal": _normalized_refusal(entry["refusal"])} if entry.get("refusal") else {}
        return [*run, {"type": kind, "completionReason": reason, **refusal}]
    continues = bool(run) and run[-1].get("id") == step_id
    if kind == "step.spawned":
        return run if continues else [*run, {"type": kind, "id": step_id}]
    spends = [entry.get("spend")]
    if continues and run[-1]["type"] == kind:
        spends.append(run.pop().get("spend"))
    return [*run, {"type": kind, "id": step_id, **_summed(spends)}]


def _summed(spends: list[Any]) -> _Entry:
    given = [spend for spend in spends if spend is not None]
    if not given or any(map(spend_flaw, given)):
        return {"spend": given[0]} if given else {}
    return {"spend": spend_json(total_of(map(amounts_of, given)))}


def _normalized_refusal(refusal: Any) -> Any:
    """Its kind, and the first dimension that was crossed."""
    if not isinstance(refusal, Mapping):
        return refusal
    owed = {key: refusal[key] for key in ("kind", "model") if key in refusal}
    totals, limit = refusal.get("totals"), refusal.get("limit")
    if isinstance(totals, Mapping) and isinstance(limit, Mapping):
        for dimension, fields in FIELDS_OF_DIMENSION.items():
            spent, allowed = _amounts(totals, fields), _amounts(limit, [LIMIT_FIELD[dimension]])
            if spent and allowed and sum(spent.values()) > sum(allowed.values()):
                return {**owed, "totals": spent, "limit": allowed}
    return owed


def _amounts(source: Mapping[str, Any], fields: Iterable[str]) -> dict[str, float]:
    if not all(is_amount(field, source.get(field)) for field in fields):
        return {}
    units = {field: in_units(field, source[field]) for field in fields}
    return {field: n / 1e6 if field == "dollars" else n for field, n in units.items()}
