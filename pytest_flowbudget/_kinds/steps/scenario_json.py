"""Flow scenarios to and from their stored form (schemas/v1/scenario.schema.json)."""

from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any

from pytest_flowbudget._kinds.steps.scenario import (
    USUAL_IDLE_MS,
    FlowRun,
    Scenario,
    Step,
    StepAttempt,
)
from pytest_flowbudget._rules.spend import CACHE_FIELDS
from pytest_flowbudget._values.amounts import RunLimit
from pytest_flowbudget._values.calendar import checked_zone, epoch_ms, local_time
from pytest_flowbudget._values.entries import in_units
from pytest_flowbudget._values.headers import NO_HEADER
from pytest_flowbudget._values.json_text import tag_number, untag_number

_Json = dict[str, Any]
AMOUNTS = ("tokens_input", "tokens_output", "wallclock_ms", *CACHE_FIELDS)


def to_json(scenario: Scenario) -> _Json:
    return _given(
        version=2,
        kind="flow",
        zone=scenario.zone,
        default_model=scenario.default_model,
        runs=[_run_to_json(run, scenario.zone) for run in scenario.runs],
    )


def from_json(document: _Json) -> Scenario:
    """For a document that fits the schema. Raises `ValueError` for what a schema cannot see."""
    zone = checked_zone(document.get("zone", "UTC"))
    runs = tuple(_run_from_json(run, zone) for run in document["runs"])
    return Scenario(runs, zone, document.get("default_model"))


def _run_to_json(run: FlowRun, zone: str) -> _Json:
    flow, limit = run.flow(), None
    if run.header is not NO_HEADER:
        flow["budget"] = _each_value(tag_number, run.header)
    elif run.limit:
        dollars = None if run.limit.dollars is None else float(run.limit.dollars)
        limit = _given(
            dollars=dollars,
            tokens=run.limit.tokens,
            wallclock_ms=run.limit.wallclock_ms,
            window=run.limit.window,
        )
    return _given(
        at=None if run.at_ms is None else local_time(run.at_ms, zone),
        restart=run.restart or None,
        kill_at=run.kill_at,
        resume_at=list(run.resume_at) or None,
        idle_ms=run.idle_ms if run.is_resumed else None,
        release=list(run.release) or None,
        limit=limit,
        flow=flow,
        usage={step.id: list(map(_attempt_to_json, step.attempts)) for step in run.steps},
    )


def _attempt_to_json(attempt: StepAttempt) -> _Json:
    return {name: n for name, n in asdict(attempt).items() if n or name not in CACHE_FIELDS}


def _run_from_json(document: _Json, zone: str) -> FlowRun:
    flow, usage = document["flow"], document.get("usage", {})
    ids = [step["id"] for step in flow["steps"]]
    if len(set(ids)) < len(ids):
        raise ValueError(f"two steps have the id {max(ids, key=ids.count)!r}")
    for stranger in usage.keys() - ids:
        raise ValueError(f"the usage names {stranger!r}, which is no step of the flow")
    for stranger in set(document.get("release", ())).difference(ids):
        raise ValueError(f"release names {stranger!r}, which is no step of the flow")
    for position, step in enumerate(flow["steps"]):
        for stranger in set(step.get("needs", ())).difference(ids[:position]):
            raise ValueError(f"a step needs {stranger!r}, which is no earlier step of the flow")
    run = FlowRun(
        tuple(_step_from_json(step, usage.get(step["id"], [{}])) for step in flow["steps"]),
        name=flow["name"],
        model=flow.get("model"),
        at_ms=epoch_ms(document["at"], zone) if "at" in document else None,
        restart=document.get("restart", False),
        kill_at=document.get("kill_at"),
        resume_at=tuple(document.get("resume_at", ())),
        idle_ms=int(document.get("idle_ms", USUAL_IDLE_MS)),
        release=tuple(document.get("release", ())),
    )
    if "budget" in flow:
        return run.with_header(_each_value(untag_number, untag_number(flow["budget"])))
    if limit := document.get("limit"):
        amounts = [
            in_units(field, limit[field]) if field in limit else None
            for field in ("dollars", "tokens", "wallclock_ms")
        ]
        return replace(
            run, limit=RunLimit(amounts[0], amounts[1], amounts[2], limit.get("window", "run"))
        )
    return run


def _step_from_json(step: _Json, attempts: list[_Json]) -> Step:
    retries, needs = int(step.get("retries", 0)), tuple(step["needs"]) if "needs" in step else None
    made = tuple(map(attempt_from_json, attempts))
    return Step(step["id"], step["type"], step.get("model"), retries, made, needs)


def attempt_from_json(fields: _Json) -> StepAttempt:
    attempt = StepAttempt(fields.get("ok", True), *(int(fields.get(name, 0)) for name in AMOUNTS))
    if attempt.tokens_cache_read + attempt.tokens_cache_write > attempt.tokens_input:
        raise ValueError("cached tokens are part of 'tokens_input', and cannot be more than it")
    return attempt


def _each_value(convert: Callable[[Any], Any], header: Any) -> Any:
    if isinstance(header, dict):
        return {key: convert(value) for key, value in header.items()}
    return convert(header)


def _given(**fields: Any) -> _Json:
    return {name: value for name, value in fields.items() if value is not None}
