"""A journal reduced to what every right implementation writes alike."""

from collections.abc import Iterable, Mapping
from typing import Any

from pytest_flowbudget._flows.amounts import Amounts
from pytest_flowbudget._flows.entries import (
    FIELDS_OF_DIMENSION,
    LIMIT_FIELD,
    SPEND_FIELDS,
    amounts_of,
    in_units,
    is_amount,
    spend_flaw,
)

_Entry = dict[str, Any]
_ENDINGS_WITHOUT_A_STEP = ("success", "budget_exceeded")


def owed_entries(journal: Iterable[Mapping[str, Any]]) -> list[_Entry]:
    """Only the owed fields; a step's attempts summed; one `run.completed` for each run."""
    owed: list[_Entry] = []
    run_id = None
    run_begins = 0
    for entry in journal:
        kind = entry.get("type")
        if kind == "run.started" or entry.get("run_id", run_id) != run_id:
            run_id, run_begins = entry.get("run_id"), len(owed)
        if kind in ("step.spawned", "step.completed", "run.completed"):
            run = owed[run_begins:]
            if run and run[-1]["type"] == "run.completed":
                if kind == "run.completed" or run_id is not None:
                    run.pop()
                else:
                    run, run_begins = [], len(owed)
            owed[run_begins:] = _with_entry(run, entry)
    return owed


def _with_entry(run: list[_Entry], entry: Mapping[str, Any]) -> list[_Entry]:
    kind, step_id = entry["type"], entry.get("id")
    if kind == "run.completed":
        reason = entry.get("completionReason")
        if not run and reason not in _ENDINGS_WITHOUT_A_STEP:  # Refused at preflight.
            return run
        refusal = {"refusal": _owed_refusal(entry["refusal"])} if entry.get("refusal") else {}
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
    total = Amounts()
    for spend in given:
        total = total.plus(amounts_of(spend))
    return {"spend": spend_json(total)}


def spend_json(amounts: Amounts) -> dict[str, Any]:
    return dict(zip(SPEND_FIELDS, amounts, strict=True)) | {"dollars": amounts.microdollars / 1e6}


def _owed_refusal(refusal: Any) -> Any:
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
