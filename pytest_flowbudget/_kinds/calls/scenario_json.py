"""A scenario and what must be true of its run, as they are stored."""

from dataclasses import MISSING, dataclass, fields, is_dataclass
from decimal import Decimal
from itertools import takewhile
from typing import Any

from pytest_flowbudget._kinds.calls.limits import LIMIT_KINDS
from pytest_flowbudget._kinds.calls.routes import OTHER_ROUTES, ROUTES
from pytest_flowbudget._kinds.calls.scenario import (
    Action,
    CallScenario,
    CallStep,
    Condition,
    Launch,
    PlannedReply,
    RequestShape,
    Restart,
    Send,
    number_text,
)
from pytest_flowbudget.conformance.requirements import REQUIREMENTS

_VERSION = 3
_FIRST_MORE_TRIES = 3
_ACTIONS = {"start": Launch, "send": Send, "restart": Restart}
_VERBS = {action: verb for verb, action in _ACTIONS.items()}


@dataclass(frozen=True)
class Stored:
    requirements: tuple[str, ...]
    name: str
    scenario: CallScenario
    condition: Condition
    mode: str | None = None


def to_json(kind: str, stored: Stored) -> dict[str, Any]:
    scenario = stored.scenario
    members = {name: value for name, value in _plain(scenario).items() if name != "kind"}
    document = {
        "version": _VERSION,
        "kind": kind,
        "requirements": list(stored.requirements),
        "name": stored.name,
        "mode": stored.mode,
        "expect": {"rule": stored.condition.rule, "share": stored.condition.fraction},
        "dimension": scenario.kind.name,
        **members,
        "unit": number_text(scenario.unit),
        "actions": [{"do": _VERBS[type(a)], **_plain(a)} for a in scenario.actions],
        "models": dict(scenario.models) or None,
    }
    return {name: value for name, value in document.items() if value is not None}


def from_json(document: dict[str, Any]) -> Stored:
    if document["version"] < _VERSION:
        document = _upgraded(document)
    for id in document["requirements"]:
        if id not in REQUIREMENTS:
            raise ValueError(f"{id!r} is no requirement")
    if not Decimal(document["unit"]):
        raise ValueError("'unit' must be above zero")
    scenario = CallScenario(
        LIMIT_KINDS[document["dimension"]],
        document["limit"],
        Decimal(document["unit"]),
        tuple(_made(PlannedReply, planned) for planned in document["replies"]),
        int(document["max_replies"]),
        tuple(map(_action, document["actions"])),
        tuple(document.get("models", {}).items()),
        tuple(_made(RequestShape, shape) for shape in document.get("set_aside", ())),
        document.get("always_calls_tools", False),
        tuple(map(int, document.get("pauses", ()))),
    )
    if [isinstance(action, Launch) for action in scenario.actions].count(True) != 1:
        raise ValueError("'actions' must have one start")
    if not isinstance(scenario.actions[0], Launch):
        raise ValueError("'actions' must begin with the start")
    if bool(scenario.steps) != (document["kind"] == "client"):
        raise ValueError("a client's scenario needs 'calls' to send, and an agent's has none")
    requirements = tuple(document["requirements"])
    condition = Condition(document["expect"]["rule"], document["expect"].get("share", 0))
    return Stored(requirements, document["name"], scenario, condition, document.get("mode"))


def _upgraded(document: dict[str, Any]) -> dict[str, Any]:
    """Before actions, a scenario had two lists of calls, and every reply called a tool."""
    actions: list[dict[str, Any]] = [{"do": "start"}]
    for calls in takewhile(bool, (document.get(n, ()) for n in ("calls", "calls_after_refusal"))):
        steps = [dict(call) for call in calls]
        for step in steps:
            step["include_usage"] = step.pop("asks_for_usage", True) or None
        more_tries = _FIRST_MORE_TRIES if document.get("tries_again") else 0
        actions.append({"do": "send", "steps": steps, "more_tries": more_tries})
    return document | {"actions": actions, "always_calls_tools": document["kind"] == "agent"}


def _action(members: dict[str, Any]) -> Action:
    members = dict(members)
    if "steps" in members:
        members["steps"] = [_made(CallStep, step) for step in members["steps"]]
    for step in members.get("steps", ()):
        if step.route not in ROUTES | OTHER_ROUTES:
            routes = ", ".join(ROUTES | OTHER_ROUTES)
            raise ValueError(f"{step.route!r} is no route. Choose from: {routes}")
    action: Action = _made(_ACTIONS[members.pop("do")], members)
    return action


def _plain(value: Any) -> Any:
    """As JSON, with only the members that differ from their defaults."""
    if isinstance(value, tuple):
        return list(map(_plain, value))
    if not is_dataclass(value):
        return value
    pairs = ((field, getattr(value, field.name)) for field in fields(value))
    return {f.name: _plain(each) for f, each in pairs if f.default is MISSING or each != f.default}


def _made(make: Any, members: dict[str, Any]) -> Any:
    """To a schema, 2.0 is an integer."""
    whole = {field.name for field in fields(make) if field.type in ("int", "int | None")}
    members = members | {name: int(members[name]) for name in whole & members.keys()}
    return make(**{name: tuple(v) if isinstance(v, list) else v for name, v in members.items()})
