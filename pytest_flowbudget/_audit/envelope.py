"""The flows project's journal envelope, translated into our entries."""

import contextlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pytest_flowbudget._audit.budgets import NO_BUDGET, AnyLimit, Budget
from pytest_flowbudget._rules.days import DAY_MS, NOTHING
from pytest_flowbudget._rules.journal import exact_amounts
from pytest_flowbudget._values.amounts import Amounts
from pytest_flowbudget._values.entries import in_units, is_amount, is_number
from pytest_flowbudget._values.errors import InputError
from pytest_flowbudget._values.headers import LEFT_OPEN, Reading
from pytest_flowbudget._values.text import brief

Entry = dict[str, Any]
Numbered = tuple[int, Any]

# A key that no JSON text can hold, under which a translated entry has its `Extras`.
ENVELOPE: Any = object()
CHARGE = "memory.injected"
MOST_OPEN_RUNS = 15_000
KNOWN_TYPES = ("run.started", "step.spawned", "step.completed", "run.completed")
_DIMENSIONS = {
    "max_dollars": "dollars",
    "max_tokens": "tokens",
    "max_tokens_in": "input tokens",
    "max_tokens_out": "output tokens",
    "max_wallclock_ms": "wallclock",
}


class NotAJournal(InputError):
    pass


class Extras(NamedTuple):
    """What the envelope says beyond our form."""

    # On run.started. `prior` was spent by earlier runs; `opening` is what of it the window counts.
    budget: Budget = NO_BUDGET
    prior: Amounts = NOTHING
    opening: Amounts = NOTHING
    # On step.completed: the same cost again, as `payload.spend` has it; `None` for an older writer.
    restated: Any = None
    is_deterministic: bool = False
    is_priced_by_the_worker: bool = False
    owes_a_start: bool = True
    # All the input that the step's transcript shows, if some of it was cached.
    input_with_cache: int = 0
    # On run.completed: its `budget_total`, as a spend.
    total: Any = None


class _Step(NamedTuple):
    model: Any = None
    is_deterministic: bool = False
    needs: Any = None


@dataclass(slots=True)
class _Run:
    steps: dict[str, _Step] = field(default_factory=dict)
    is_priced_by_the_worker: bool = False
    started_ms: dict[str, Any] = field(default_factory=dict)


def plain_entries(values: Iterable[Numbered], source: str = "journal") -> Iterator[Numbered]:
    """Ours pass through; an envelope, bare or in a line of `flows replay --json`, is translated."""
    runs: dict[str, _Run] = {}
    recognised = False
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
            numbered = number, (value := _translate(envelope, runs))
            if len(runs) > MOST_OPEN_RUNS:
                raise too_many_open_runs(source, number)
        recognised = recognised or value["type"] in KNOWN_TYPES
        yield numbered
    if not recognised and source != "journal":
        raise NotAJournal(f"{source}:1: no entry of a run or a step; is this a journal?")


def too_many_open_runs(file: str, line: int) -> InputError:
    return InputError(
        f"{file}:{line}: more runs are unfinished than the limit of {MOST_OPEN_RUNS:,}; "
        "audit fewer flows or days at a time"
    )


def _translate(envelope: Entry, runs: dict[str, _Run]) -> Entry:
    kind, payload = envelope["entry_type"], _dict(envelope.get("payload"))
    run_id, step_id, at_ms = map(envelope.get, ("run_id", "step_id", "at_ms"))
    entry: Entry = {"type": kind, "at_ms": at_ms, ENVELOPE: _NO_EXTRAS}
    if run_id is not None:
        entry["run_id"] = run_id
    key, attempt = str(run_id), f"{step_id} {envelope.get('attempt')}"
    if kind == "run.spawned":
        spec = _dict(payload.get("spec"))
        budget = spec.get("budget")
        is_frozen = not isinstance(budget, dict) or budget.get("pricing") == "frozen"
        runs[key] = _Run(_steps(spec.get("steps")), not is_frozen)
        entry |= {"type": "run.started", "flow": spec.get("name"), ENVELOPE: _start(budget, at_ms)}
    elif kind == "step.attempt.started":
        run = runs.get(key) or runs.setdefault(key, _Run())
        run.started_ms[attempt] = at_ms
        needs = run.steps.get(str(step_id), _Step()).needs
        entry |= {"type": "step.spawned", "id": step_id, "needs": needs}
    elif kind == "step.completed":
        run = runs.get(key) or _Run()
        entry |= _completion(step_id, payload, run, at_ms, run.started_ms.pop(attempt, None))
    elif kind == CHARGE:
        entry["spend"] = _as_spend(payload.get("budget"))
    elif kind == "run.completed":
        runs.pop(key, None)
        entry["completionReason"] = payload.get("completionReason")
        entry[ENVELOPE] = Extras(total=_as_spend(payload.get("budget_total")))
    return entry


_NO_EXTRAS = Extras()


def _steps(given: object) -> dict[str, _Step]:
    """As in our own journals, steps have `needs` only if they are not simply one after another."""
    steps = list(map(_dict, given)) if isinstance(given, list) else []
    ids = [str(step.get("id")) for step in steps]
    needs = [step.get("depends_on") for step in steps]
    is_chain = all(
        isinstance(each, list) and before in each
        for before, each in zip(ids, needs[1:], strict=False)
    )
    return {
        id: _Step(
            step.get("model"), step.get("type") == "deterministic", None if is_chain else each
        )
        for id, step, each in zip(ids, steps, needs, strict=True)
    }


def _start(header: object, at_ms: Any) -> Extras:
    if not isinstance(header, dict):
        return _NO_EXTRAS
    window = "day" if header.get("window") == "day" else "run"
    given = {
        dimension: _number(header[key])
        for key, dimension in _DIMENSIONS.items()
        if header.get(key) is not None
    }
    amounts = {d: in_units(d, value) for d, value in given.items() if is_amount(d, value)}
    if given:
        flaw = None if len(amounts) == len(given) else "header.values"
    else:  # A key that we do not know may be a newer kind of limit.
        is_empty = header.keys() <= {*_DIMENSIONS, "pricing", "window", "prior_spend"}
        flaw = "header.invalid" if is_empty else LEFT_OPEN
    limit = AnyLimit(window=window).with_amounts(amounts) if amounts else None
    brought = _dict(header.get("prior_spend"))
    prior, day = exact_amounts(_as_spend(brought)) or NOTHING, brought.get("day")
    is_stale = window == "day" and day is not None and is_number(at_ms) and day != at_ms // DAY_MS
    return Extras(Budget(header, Reading(limit, flaw)), prior, NOTHING if is_stale else prior)


def _completion(step_id: object, payload: Entry, run: _Run, at_ms: Any, started_ms: Any) -> Entry:
    """Tokens and dollars are in `budget`; `spend` repeats them, and adds the time."""
    step, restated = run.steps.get(str(step_id), _Step()), payload.get("spend")
    is_timed = is_amount("dollars", at_ms) and is_amount("dollars", started_ms)
    elapsed_ms = max(round(at_ms - started_ms), 0) if is_timed else 0
    spend = _as_spend(payload.get("budget"), _dict(restated).get("wallclock_ms", elapsed_ms))
    # A reused step has a copy of the transcript, and used nothing.
    is_reused, reason = payload.get("reused_from") is not None, payload.get("completionReason")
    all_input, read, written = (0, 0, 0) if is_reused else _transcript_input(payload)
    if (read or written) and isinstance(spend, dict) and spend["tokens_input"] == all_input:
        spend |= {"tokens_cache_read": read, "tokens_cache_write": written}
    is_settled = reason is not None and payload.get("disposition") != "park"
    has_succeeded = reason == "success" and payload.get("disposition") != "retry"
    return {
        "id": step_id,
        "status": ("success" if has_succeeded else "failed") if is_settled else None,
        "spend": restated if spend is None else spend,
        "model": step.model,
        "usage_unknown": _dict(payload.get("budget")).get("dollars_unmetered") is True,
        ENVELOPE: Extras(
            restated=restated,
            is_deterministic=step.is_deterministic,
            is_priced_by_the_worker=run.is_priced_by_the_worker,
            # An excerpt, which has no spec, may leave the starts out.
            owes_a_start=bool(run.steps) and not is_reused and reason != "canceled",
            input_with_cache=all_input if read or written else 0,
        ),
    }


def _transcript_input(payload: Entry) -> tuple[int, int, int]:
    """All input, cache reads and cache writes."""
    result = _dict(_dict(_dict(payload.get("trajectory_tail")).get("transcript")).get("result"))
    counts = map(_dict(result.get("usage")).get, ("input", "cache_read", "cache_creation"))
    reported, read, written = (count if type(count) is int else 0 for count in counts)
    # Claude reports cached input beside its input count; Codex reports it inside.
    return reported + (read + written) * (result.get("provider") != "codex"), read, written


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
    with contextlib.suppress(ValueError):
        return float(value) if isinstance(value, str) else value
    return value


def _dict(value: object) -> Entry:
    return value if isinstance(value, dict) else {}
