"""Running one flow on an engine, and resuming it after each kill and pause."""

from collections.abc import Mapping
from typing import Any

from pytest_flowbudget._harness.typos import is_a_typo
from pytest_flowbudget._kinds.steps.driver import Life
from pytest_flowbudget._kinds.steps.record import RunRecord
from pytest_flowbudget._rules.events import Refused
from pytest_flowbudget._rules.journal import event_of
from pytest_flowbudget._values.entries import ENDINGS
from pytest_flowbudget._values.errors import Crash
from pytest_flowbudget._values.text import brief
from pytest_flowbudget._values.tracebacks import their_traceback


def drive(life: Life, record: RunRecord) -> None:
    run, state, pauses = record.run, life.state, 0
    waits = sum(step.type == "wait" for step in run.steps)
    _call(life, "run_flow", record)
    while True:
        if state.was_killed:
            if len(record.performed) + 1 == run.kill_at:
                return
            life.restart()
        elif pauses < waits and record.ending.reason not in ENDINGS and not record.refusals:
            # The first pause is within one life of the engine, and the next spans a restart.
            if pauses % 2:
                life.restart()
            pauses += 1
        else:
            return
        state.live.resume()
        _call(life, "resume_flow", record)


def _call(life: Life, member: str, record: RunRecord) -> None:
    """Each call gives the whole run's entries, so they replace those of the call before."""
    function = life.implementation.member(member)
    try:
        result = life.call(function, record.run.flow(), life.state.world)
    except Crash as crash:
        if is_a_typo(crash.error, function) and not life.state.was_killed:
            problem = f"{member} has a mistake of its own:\n{their_traceback(crash.error)}"
            raise life.implementation.mistake(problem) from None
        raise
    refusals = _dicts(life, member, result, "refusals", "kind")
    record.journal = _dicts(life, member, result, "journal", "type")
    record.claimed = [*map(Refused, refusals), *map(event_of, record.journal)]


def _dicts(life: Life, member: str, result: object, key: str, label: str) -> list[dict[str, Any]]:
    items = result.get(key) if isinstance(result, Mapping) else None
    if not isinstance(items, list | tuple):
        came = f"a mapping with no list under {key!r}" if isinstance(result, Mapping) else None
        raise life.implementation.mistake(
            f"{member} returned {came or type(result).__name__}. "
            'Return {"refusals": [...], "journal": [...]}.'
        )
    for item in items:
        if not isinstance(item, Mapping) or not isinstance(item.get(label), str):
            came = f"the keys {brief(list(item))}" if isinstance(item, Mapping) else None
            raise life.implementation.mistake(
                f"{member} returned {key} with an item that has "
                f"{came or f'the type {type(item).__name__}'}. Each must be a dict with {label!r}."
            )
    return [dict(item) for item in items]
