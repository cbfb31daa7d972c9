"""A scenario and what is expected of it, as they are stored."""

from dataclasses import MISSING, dataclass, fields
from decimal import Decimal
from typing import Any

from pytest_flowbudget._kinds.calls.routes import ROUTES
from pytest_flowbudget._kinds.calls.scenario import (
    Expectation,
    PlannedReply,
    Scenario,
    Step,
    amount_text,
)
from pytest_flowbudget.conformance.requirements import REQUIREMENTS


@dataclass(frozen=True)
class Stored:
    requirements: tuple[str, ...]
    name: str
    scenario: Scenario
    expectation: Expectation


def to_json(kind: str, stored: Stored) -> dict[str, Any]:
    scenario = stored.scenario
    document = {
        "version": 1,
        "kind": kind,
        "requirements": list(stored.requirements),
        "name": stored.name,
        "expect": _members(stored.expectation),
        **_members(scenario),
        "unit": amount_text(scenario.unit),
    }
    for name in {"replies", "calls", "calls_after_refusal"} & document.keys():
        document[name] = list(map(_members, getattr(scenario, name)))
    return document | ({"pauses": list(scenario.pauses)} if scenario.pauses else {})


def from_json(document: dict[str, Any]) -> Stored:
    calls, calls_after_refusal = (
        tuple(_made(Step, step) for step in document.get(name, ()))
        for name in ("calls", "calls_after_refusal")
    )
    for step in (*calls, *calls_after_refusal):
        if step.route not in ROUTES:
            raise ValueError(f"{step.route!r} is no route. Choose from: {', '.join(ROUTES)}")
    for id in document["requirements"]:
        if id not in REQUIREMENTS:
            raise ValueError(f"{id!r} is no requirement")
    if bool(calls) != (document["kind"] == "client"):
        raise ValueError("a client's scenario needs 'calls', and an agent's has none")
    if not Decimal(document["unit"]):
        raise ValueError("'unit' must be above zero")
    scenario = Scenario(
        document["dimension"],
        document["limit"],
        Decimal(document["unit"]),
        tuple(_made(PlannedReply, planned) for planned in document["replies"]),
        int(document["max_replies"]),
        calls,
        calls_after_refusal,
        document.get("tries_again", False),
        tuple(map(int, document.get("pauses", ()))),
    )
    expectation = Expectation(**document["expect"])
    return Stored(tuple(document["requirements"]), document["name"], scenario, expectation)


def _members(value: Any) -> dict[str, Any]:
    """Those that differ from their defaults."""
    pairs = ((field, getattr(value, field.name)) for field in fields(value))
    return {f.name: member for f, member in pairs if f.default is MISSING or member != f.default}


def _made(make: Any, members: dict[str, Any]) -> Any:
    """To a schema, 2.0 is an integer."""
    whole = {field.name for field in fields(make) if field.type == "int"}
    return make(**{name: int(v) if name in whole else v for name, v in members.items()})
