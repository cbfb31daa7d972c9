"""Flow scenarios to and from their stored form (schemas/v1/scenario.schema.json)."""

from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any

from pytest_flowbudget._kinds.steps.scenario import Attempt, Run, Scenario, Step
from pytest_flowbudget._values.amounts import Limit
from pytest_flowbudget._values.calendar import checked_zone, epoch_ms, local_time
from pytest_flowbudget._values.entries import in_units
from pytest_flowbudget._values.headers import NO_HEADER
from pytest_flowbudget._values.json_text import tag_number, untag_number

_Json = dict[str, Any]


def to_json(scenario: Scenario) -> _Json:
    return _given(
        version=1,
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


def _run_to_json(run: Run, zone: str) -> _Json:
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
        limit=limit,
        flow=flow,
        usage={step.id: [asdict(attempt) for attempt in step.attempts] for step in run.steps},
    )


def _run_from_json(document: _Json, zone: str) -> Run:
    flow, usage = document["flow"], document.get("usage", {})
    ids = [step["id"] for step in flow["steps"]]
    if len(set(ids)) < len(ids):
        raise ValueError(f"two steps have the id {max(ids, key=ids.count)!r}")
    for stranger in usage.keys() - ids:
        raise ValueError(f"the usage names {stranger!r}, which is no step of the flow")
    run = Run(
        tuple(_step_from_json(step, usage.get(step["id"], [{}])) for step in flow["steps"]),
        name=flow["name"],
        model=flow.get("model"),
        at_ms=epoch_ms(document["at"], zone) if "at" in document else None,
        restart=document.get("restart", False),
        kill_at=document.get("kill_at"),
    )
    if "budget" in flow:
        return run.with_header(_each_value(untag_number, untag_number(flow["budget"])))
    if limit := document.get("limit"):
        amounts = [
            in_units(field, limit[field]) if field in limit else None
            for field in ("dollars", "tokens", "wallclock_ms")
        ]
        return replace(
            run, limit=Limit(amounts[0], amounts[1], amounts[2], limit.get("window", "run"))
        )
    return run


def _step_from_json(step: _Json, attempts: list[_Json]) -> Step:
    def attempt(fields: _Json) -> Attempt:
        amounts = (
            int(fields.get(name, 0)) for name in ("tokens_input", "tokens_output", "wallclock_ms")
        )
        return Attempt(fields.get("ok", True), *amounts)

    retries = int(step.get("retries", 0))
    return Step(step["id"], step["type"], step.get("model"), retries, tuple(map(attempt, attempts)))


def _each_value(convert: Callable[[Any], Any], header: Any) -> Any:
    if isinstance(header, dict):
        return {key: convert(value) for key, value in header.items()}
    return convert(header)


def _given(**fields: Any) -> _Json:
    return {name: value for name, value in fields.items() if value is not None}
