"""A journal reduced to what every right implementation writes alike."""

from collections.abc import Iterable, Mapping
from typing import Any

from pytest_flowbudget._values.amounts import Amounts, total_of
from pytest_flowbudget._values.entries import (
    ENDINGS,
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


def normalized_entries(
    journal: Iterable[Mapping[str, Any]], *, one_run: bool = False
) -> list[_Entry]:
    """Only the owed fields; a step's attempts summed; one `run.completed` for each run."""
    runs: list[list[_Entry]] = [[]]
    run_id = None
    for entry in journal:
        kind = entry.get("type")
        if kind not in ("run.started", "step.spawned", "step.completed", "run.completed"):
            continue
        ending = [last for last in runs[-1][-1:] if last["type"] == "run.completed"]
        is_over = any(last["completionReason"] in ENDINGS for last in ending) and run_id is None
        is_another = kind == "run.started" or entry.get("run_id", run_id) != run_id
        if not one_run and (is_another or is_over and kind != "run.completed"):
            runs.append([])
            run_id = entry.get("run_id")
        elif ending:
            runs[-1].pop()
        if kind != "run.started":
            runs[-1] = _with_entry(runs[-1], entry)
    return [entry for run in runs for entry in run]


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


def spend_json(amounts: Amounts) -> dict[str, Any]:
    return dict(zip(SPEND_FIELDS, amounts, strict=True)) | {"dollars": amounts.microdollars / 1e6}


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
