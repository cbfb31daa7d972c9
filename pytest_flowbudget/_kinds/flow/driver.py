"""Running one flow on an engine, and resuming it after each kill and pause."""

from collections.abc import Mapping
from typing import Any

from pytest_flowbudget._harness.typos import is_a_typo
from pytest_flowbudget._kinds.steps.driver import EngineProcess
from pytest_flowbudget._kinds.steps.record import RunRecord
from pytest_flowbudget._rules.events import Refused
from pytest_flowbudget._rules.journal import event_of
from pytest_flowbudget._values.entries import ENDINGS
from pytest_flowbudget._values.errors import Crash
from pytest_flowbudget._values.text import brief
from pytest_flowbudget._values.tracebacks import their_traceback


def drive(process: EngineProcess, record: RunRecord) -> None:
    run, state, pauses = record.run, process.state, 0
    waits = sum(step.type == "wait" for step in run.steps)
    _call(process, "run_flow", record)
    while True:
        if state.was_killed:
            if len(record.performed) + 1 == run.kill_at:
                return
            process.restart()
        elif pauses < waits and record.ending.reason not in ENDINGS and not record.refusals:
            # The first pause is within one process, and the next spans a restart.
            if pauses % 2:
                process.restart()
            pauses += 1
        else:
            return
        state.live.resume()
        _call(process, "resume_flow", record)


def _call(process: EngineProcess, member: str, record: RunRecord) -> None:
    """Each call gives the whole run's entries, so they replace those of the call before."""
    function = process.implementation.member(member)
    try:
        result = process.call(function, record.run.flow(), process.state.world)
    except Crash as crash:
        if is_a_typo(crash.error, function) and not process.state.was_killed:
            problem = f"{member} has a mistake of its own:\n{their_traceback(crash.error)}"
            raise process.implementation.mistake(problem) from None
        raise
    refusals = _dicts(process, member, result, "refusals", "kind")
    record.journal = _dicts(process, member, result, "journal", "type")
    record.claimed = [*map(Refused, refusals), *map(event_of, record.journal)]


def _dicts(
    process: EngineProcess, member: str, result: object, key: str, label: str
) -> list[dict[str, Any]]:
    items = result.get(key) if isinstance(result, Mapping) else None
    if not isinstance(items, list | tuple):
        came = f"a mapping with no list under {key!r}" if isinstance(result, Mapping) else None
        raise process.implementation.mistake(
            f"{member} returned {came or type(result).__name__}. "
            'Return {"refusals": [...], "journal": [...]}.'
        )
    for item in items:
        if not isinstance(item, Mapping) or not isinstance(item.get(label), str):
            came = f"the keys {brief(list(item))}" if isinstance(item, Mapping) else None
            raise process.implementation.mistake(
                f"{member} returned {key} with an item that has "
                f"{came or f'the type {type(item).__name__}'}. Each must be a dict with {label!r}."
            )
    return [dict(item) for item in items]
