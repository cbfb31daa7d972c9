"""What is settled about a flow before anything runs."""

from collections.abc import Mapping
from typing import Any

from pytest_flowbudget.engine._header import HeaderError, HeaderLimit, parse_header
from pytest_flowbudget.engine._prices import PRICES
from pytest_flowbudget.engine._schedule import Schedule, Step

Flow = Mapping[str, Any]

_MODEL_TYPES = ("llm", "agent")


def preflight(flow: Flow, default_model: str | None = None) -> list[dict[str, Any]]:
    """The refusals that stop this flow from starting; empty if it may run.

    Raises `ValueError` for something that is no flow at all, or whose `needs` cannot be met.
    """
    steps = resolved_steps(flow, default_model)
    Schedule(steps)
    return refusals_of(flow, steps)


def refusals_of(flow: Flow, steps: list[Step]) -> list[dict[str, Any]]:
    try:
        limit_of(flow)
    except HeaderError as error:
        return [{"kind": "budget_syntax_invalid", "message": str(error)}]
    first_user: dict[str | None, dict[str, str]] = {}
    for step in steps:
        if step["type"] in _MODEL_TYPES:
            first_user.setdefault(step["model"], {"step": step["id"]})
    if flow.get("model") is not None:
        first_user.setdefault(flow["model"], {})
    return [
        _missing_price(model) | user for model, user in first_user.items() if model not in PRICES
    ]


def limit_of(flow: Flow) -> HeaderLimit:
    return parse_header(flow["budget"]) if "budget" in flow else HeaderLimit()


def resolved_steps(flow: Flow, default_model: str | None) -> list[Step]:
    """Copies of the steps, each with its `retries` and the `model` in force (or `None`)."""
    if not isinstance(flow.get("name"), str) or not isinstance(flow.get("steps"), list | tuple):
        raise ValueError("a flow needs a name and a list of steps")
    inherited = default_model if flow.get("model") is None else flow["model"]
    return [_resolved_step(step, inherited) for step in flow["steps"]]


def _resolved_step(step: object, inherited: str | None) -> Step:
    if not isinstance(step, Mapping) or not isinstance(step.get("id"), str):
        raise ValueError(f"each step needs an id: {step!r}")
    if step.get("type") not in (*_MODEL_TYPES, "deterministic", "wait"):
        raise ValueError(f"step {step['id']!r}: type must be llm, agent, deterministic or wait")
    retries = step.get("retries", 0)
    if type(retries) is not int or retries < 0:
        raise ValueError(f"step {step['id']!r}: retries must be a whole number, zero or more")
    model = inherited if step.get("model") is None else step["model"]
    if not isinstance(model, str | None):
        raise ValueError(f"step {step['id']!r}: a model is named by a string, not {model!r}")
    return {**step, "retries": retries, "model": model if step["type"] in _MODEL_TYPES else None}


def _missing_price(model: str | None) -> dict[str, Any]:
    problem = "a step has no model" if model is None else f"{model!r} has no price"
    message = f"{problem}; the priced models are {', '.join(PRICES)}"
    return {"kind": "budget_missing_price", "model": model or "", "message": message}
