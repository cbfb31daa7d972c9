"""The flows project's journal envelope, translated into our entries."""

import contextlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from pytest_flowbudget._values.errors import InputError
from pytest_flowbudget._values.text import brief

Entry = dict[str, Any]
Numbered = tuple[int, Any]

# A key that no JSON text can hold, under which a translated entry has its `Extras`.
ENVELOPE: Any = object()
CHARGE = "memory.injected"
_KNOWN_TYPES = frozenset({"run.started", "step.spawned", "step.completed", "run.completed"})
_MOST_OPEN_RUNS = 10_000


@dataclass(frozen=True)
class Extras:
    """What the envelope says beyond our form."""

    # On run.started: its `spec.budget`, with any `prior_spend`, as it is.
    budget: Any = None
    # On step.completed: the same cost again, as `payload.spend` has it; `None` for an older writer.
    restated: Any = None
    is_deterministic: bool = False
    was_spawned: bool = True
    # On run.completed: its `budget_total`, as a spend.
    total: Any = None


@dataclass
class _Run:
    steps: dict[str, Entry] = field(default_factory=dict)
    started_ms: dict[str, Any] = field(default_factory=dict)


def plain_entries(values: Iterable[Numbered], source: str = "journal") -> Iterator[Numbered]:
    """Ours pass through; an envelope, bare or in a line of `flows replay --json`, is translated."""
    runs: dict[str, _Run] = {}
    recognised = False
    for numbered in values:
        number, value = numbered
        if type(value) is not dict:
            raise InputError(f"{source}:{number}: an entry is a JSON object, not {brief(value)}")
        if "type" not in value:
            # The `spend` beside a replay's `event` would count the run twice.
            envelope = value["event"] if isinstance(value.get("event"), dict) else value
            if not isinstance(envelope.get("entry_type"), str):
                raise InputError(
                    f"{source}:{number}: no journal entry: it has no type or entry_type"
                )
            numbered = number, (value := _translate(envelope, runs))
        recognised = recognised or str(value["type"]) in _KNOWN_TYPES
        yield numbered
    if not recognised and source != "journal":
        raise InputError(f"{source}:1: no entry of a run or a step; is this a journal?")


def _translate(envelope: Entry, runs: dict[str, _Run]) -> Entry:
    kind, payload, run_id = (
        envelope["entry_type"],
        _dict(envelope.get("payload")),
        envelope.get("run_id"),
    )
    entry: Entry = {"type": kind, ENVELOPE: Extras()}
    entry |= {key: envelope[key] for key in ("run_id", "at_ms") if envelope.get(key) is not None}
    if len(runs) > _MOST_OPEN_RUNS:
        del runs[next(iter(runs))]
    run = runs.setdefault(str(run_id), _Run())
    attempt = repr((envelope.get("step_id"), envelope.get("attempt")))
    if kind == "run.spawned":
        spec = _dict(payload.get("spec"))
        steps = spec["steps"] if isinstance(spec.get("steps"), list) else []
        run.steps = {str(step.get("id")): step for step in map(_dict, steps)}
        entry |= {
            "type": "run.started",
            "flow": spec.get("name"),
            ENVELOPE: Extras(spec.get("budget")),
        }
    elif kind == "step.attempt.started":
        run.started_ms[attempt] = envelope.get("at_ms", "unknown")
        entry |= {"type": "step.spawned", "id": envelope.get("step_id")}
    elif kind == "step.completed":
        entry |= _completion(envelope, payload, run, run.started_ms.pop(attempt, None))
    elif kind == CHARGE:
        entry["spend"] = as_spend(payload.get("budget"))
    elif kind == "run.completed":
        del runs[str(run_id)]
        entry["completionReason"] = payload.get("completionReason")
        entry[ENVELOPE] = Extras(total=as_spend(payload.get("budget_total")))
    return entry


def _completion(envelope: Entry, payload: Entry, run: _Run, started_ms: object) -> Entry:
    """Tokens and dollars are in `budget`; `spend` repeats them, and adds the time."""
    step, restated = run.steps.get(str(envelope.get("step_id")), {}), payload.get("spend")
    at_ms = envelope.get("at_ms")
    elapsed_ms = max(at_ms - started_ms, 0) if type(at_ms) is int and type(started_ms) is int else 0
    spend = as_spend(payload.get("budget"), _dict(restated).get("wallclock_ms", elapsed_ms))
    unmetered = _dict(payload.get("budget")).get("dollars_unmetered") is True
    return {
        "id": envelope.get("step_id"),
        "spend": restated if spend is None else spend,
        "model": step.get("model"),
        "usage_unknown": unmetered,
        ENVELOPE: Extras(
            restated=restated,
            is_deterministic=step.get("type") == "deterministic",
            was_spawned=started_ms is not None,
        ),
    }


def as_spend(cost: object, wallclock_ms: object = 0) -> Any:
    """From `{tokens_in, tokens_out, dollars}`, whose dollars are a string."""
    if not isinstance(cost, dict):
        return cost
    dollars = cost.get("dollars", 0)
    with contextlib.suppress(ValueError):
        dollars = float(dollars) if isinstance(dollars, str) else dollars
    return {
        "tokens_input": cost.get("tokens_in", 0),
        "tokens_output": cost.get("tokens_out", 0),
        "dollars": dollars,
        "wallclock_ms": cost.get("wallclock_ms", wallclock_ms),
    }


def _dict(value: object) -> Entry:
    return value if isinstance(value, dict) else {}
