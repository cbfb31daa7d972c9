"""The flows project's journal envelope, translated into our entries."""

import functools
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pytest_flowbudget._audit.budgets import NO_BUDGET, AnyLimit, RunBudget
from pytest_flowbudget._rules.days import DAY_MS, NOTHING
from pytest_flowbudget._rules.journal import exact_amounts
from pytest_flowbudget._values.amounts import Amounts
from pytest_flowbudget._values.entries import in_units, is_amount, is_number
from pytest_flowbudget._values.headers import LEFT_OPEN, Reading

Entry = dict[str, Any]

# A key that no JSON text can hold, under which a translated entry has its `Extras`.
ENVELOPE: Any = object()
CHARGE = "memory.injected"
_DIMENSIONS = {
    "max_dollars": "dollars",
    "max_tokens": "tokens",
    "max_tokens_in": "input tokens",
    "max_tokens_out": "output tokens",
    "max_wallclock_ms": "wallclock",
}


class Transcript(NamedTuple):
    """What a step's program reported. Cache reads and writes are parts of `tokens_input`."""

    tokens_input: int
    read: int
    written: int
    dollars: Any


@dataclass(slots=True)
class Extras:
    """What the envelope says beyond our form."""

    # On step.completed: the same cost again, as `payload.spend` has it; `None` for an older writer.
    restated: Any = None
    is_deterministic: bool = False
    is_priced_by_the_worker: bool = False
    owes_a_start: bool = True
    transcript: Transcript | None = None
    # On run.started. `prior` was spent by earlier runs; `opening` is what of it the window counts.
    budget: RunBudget = NO_BUDGET
    prior: Amounts = NOTHING
    opening: Amounts = NOTHING
    # On run.completed: its `budget_total`, as a spend.
    total: Any = None


@dataclass(slots=True)
class OpenRun:
    # Each step's model, whether it is deterministic, and its needs.
    steps: dict[str, tuple[Any, bool, Any]] = field(default_factory=dict)
    is_priced_by_the_worker: bool = False
    started_ms: dict[str, Any] = field(default_factory=dict)


_NO_EXTRAS = Extras()
_NO_STEP = (None, False, None)


def translate(envelope: Entry, runs: dict[str, OpenRun]) -> Entry:
    get = envelope.get
    kind, run_id, at_ms = envelope["entry_type"], get("run_id"), get("at_ms")
    entry: Entry = {"type": kind, "at_ms": at_ms, ENVELOPE: _NO_EXTRAS}
    if run_id is not None:
        entry["run_id"] = run_id
    if kind == "step.attempt.started":
        run = runs.get(str(run_id)) or runs.setdefault(str(run_id), OpenRun())
        entry["type"], entry["id"] = "step.spawned", get("step_id")
        entry["needs"] = run.steps.get(str(entry["id"]), _NO_STEP)[2]
        run.started_ms[f"{entry['id']} {get('attempt')}"] = at_ms
    elif kind == "step.completed":
        run, entry["id"] = runs.get(str(run_id)) or OpenRun(), get("step_id")
        started_ms = run.started_ms.pop(f"{entry['id']} {get('attempt')}", None)
        _complete(entry, _dict(get("payload")), run, started_ms)
    elif kind == "run.spawned":
        spec = _dict(_dict(get("payload")).get("spec"))
        budget = spec.get("budget")
        is_frozen = not isinstance(budget, dict) or budget.get("pricing") == "frozen"
        runs[str(run_id)] = OpenRun(_steps(spec.get("steps")), not is_frozen)
        entry |= {"type": "run.started", "flow": spec.get("name"), ENVELOPE: _start(budget, at_ms)}
    elif kind == "run.completed":
        runs.pop(str(run_id), None)
        payload = _dict(get("payload"))
        entry["completionReason"] = payload.get("completionReason")
        entry[ENVELOPE] = Extras(total=_as_spend(payload.get("budget_total")))
    elif kind == CHARGE:
        entry["spend"] = _as_spend(_dict(get("payload")).get("budget"))
    return entry


def _steps(given: object) -> dict[str, tuple[Any, bool, Any]]:
    """As in our own journals, steps have `needs` only if they are not simply one after another."""
    steps, before, is_chain = {}, None, True
    for step in map(_dict, given) if isinstance(given, list) else ():
        id, needs = str(step.get("id")), step.get("depends_on")
        steps[id] = step.get("model"), step.get("type") == "deterministic", needs
        is_chain = is_chain and (before is None or isinstance(needs, list) and before in needs)
        before = id
    return {id: (step[0], step[1], None) for id, step in steps.items()} if is_chain else steps


def _start(header: object, at_ms: Any) -> Extras:
    if not isinstance(header, dict):
        return _NO_EXTRAS
    limits = {key: value for key, value in header.items() if key != "prior_spend"}
    try:
        budget = _remembered_budget(**limits)
    except TypeError:  # It has a list or an object.
        budget = _budget(**limits)
    if not (brought := _dict(header.get("prior_spend"))):
        return Extras(budget=budget)
    prior, day = exact_amounts(_as_spend(brought)) or NOTHING, brought.get("day")
    is_dated = header.get("window") == "day" and is_number(day) and is_number(at_ms)
    is_stale = is_dated and day != at_ms // DAY_MS
    return Extras(budget=budget, prior=prior, opening=NOTHING if is_stale else prior)


def _budget(**header: Any) -> RunBudget:
    given = {
        dimension: _number(header[key])
        for key, dimension in _DIMENSIONS.items()
        if header.get(key) is not None
    }
    amounts = {d: in_units(d, value) for d, value in given.items() if is_amount(d, value)}
    if given:
        flaw = None if len(amounts) == len(given) else "header.values"
    else:  # A key that we do not know may be a newer kind of limit.
        is_empty = header.keys() <= {*_DIMENSIONS, "pricing", "window"}
        flaw = "header.invalid" if is_empty else LEFT_OPEN
    limit = AnyLimit(window="day" if header.get("window") == "day" else "run")
    return RunBudget(header, Reading(limit.with_amounts(amounts) if amounts else None, flaw))


_remembered_budget = functools.lru_cache(maxsize=1000, typed=True)(_budget)


def _complete(entry: Entry, payload: Entry, run: OpenRun, started_ms: Any) -> None:
    """Tokens and dollars are in `budget`; `spend` repeats them, and adds the time."""
    get = payload.get
    cost, restated, reason = get("budget"), get("spend"), get("completionReason")
    if (ms := _dict(restated).get("wallclock_ms")) is None:
        is_timed = is_amount("dollars", entry["at_ms"]) and is_amount("dollars", started_ms)
        ms = max(round(entry["at_ms"] - started_ms), 0) if is_timed else 0
    entry["spend"] = spend = restated if cost is None else _as_spend(cost, ms)
    if _dict(cost).get("dollars_unmetered") is True:
        entry["usage_unknown"] = True
    if reason is not None and (disposition := get("disposition")) != "park":
        entry["status"] = "success" if reason == "success" and disposition != "retry" else "failed"
    # A reused step has a copy of the transcript, and used nothing.
    is_reused = get("reused_from") is not None
    transcript = None if is_reused else _transcript(payload)
    if transcript and (transcript.read or transcript.written):
        tokens_input, read, written, _ = transcript
        if _dict(spend).get("tokens_input") == tokens_input:
            cached = {"tokens_cache_read": read, "tokens_cache_write": written}
            entry["spend"] = _dict(spend) | cached
    # An excerpt, which has no spec, may leave the starts out.
    owes_a_start = bool(run.steps) and not is_reused and reason != "canceled"
    entry["model"], is_deterministic, _ = run.steps.get(str(entry["id"]), _NO_STEP)
    entry[ENVELOPE] = Extras(
        restated, is_deterministic, run.is_priced_by_the_worker, owes_a_start, transcript
    )


def _transcript(payload: Entry) -> Transcript | None:
    try:
        result = payload["trajectory_tail"]["transcript"]["result"]
        get = result["usage"].get
        tokens, read, written = (
            get("input") or 0,
            get("cache_read") or 0,
            get("cache_creation") or 0,
        )
    except (KeyError, TypeError, AttributeError):
        return None
    if not (type(tokens) is type(read) is type(written) is int):
        return None
    # Claude reports cached input beside its input count; Codex reports it inside.
    if result.get("provider") != "codex":
        tokens += read + written
    return Transcript(tokens, read, written, result.get("total_cost_usd"))


def _as_spend(cost: object, wallclock_ms: object = 0) -> Any:
    """From `{tokens_in, tokens_out, dollars}`, whose dollars are a string."""
    if not isinstance(cost, dict):
        return cost
    return {
        "tokens_input": cost.get("tokens_in", 0),
        "tokens_output": cost.get("tokens_out", 0),
        "dollars": _number(cost.get("dollars", 0)),
        "wallclock_ms": cost.get("wallclock_ms", wallclock_ms),
    }


def _number(value: object) -> object:
    try:
        return float(value) if isinstance(value, str) else value
    except ValueError:
        return value


def _dict(value: object) -> Entry:
    return value if isinstance(value, dict) else {}
