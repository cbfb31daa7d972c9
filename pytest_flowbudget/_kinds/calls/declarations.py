"""What an agent's or a client's adapter declares."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from types import ModuleType
from typing import Any, Self

from pytest_flowbudget._harness.implementation import Implementation
from pytest_flowbudget._kinds.calls.command import Command
from pytest_flowbudget._values.text import brief

_DEFAULT_MODELS = {"openai": "gpt-4o", "anthropic": "claude-sonnet-4-6"}


@dataclass(frozen=True)
class Declarations:
    dimensions: tuple[str, ...]
    models: Mapping[str, str]
    tool: tuple[str, Mapping[str, Any]] | None = None
    command: Command | None = None

    @classmethod
    def read(cls, implementation: Implementation, kind: str) -> Self:
        command = _command(implementation) if kind == "agent" else None
        offered = command.dimensions if command else ("dollars", "tokens")
        dimensions = tuple(filter(implementation.supports, offered))
        if not dimensions:
            raise implementation.mistake(
                "unsupported leaves it neither dollars nor tokens to limit"
            )
        tool = _tool(implementation) if kind == "agent" else None
        return cls(dimensions, _models(implementation), tool, command)


def _command(implementation: Implementation) -> Command | None:
    line = implementation.member("agent_command")
    if line is None:
        return None
    if implementation.member("run_agent") is not None:
        raise implementation.mistake("it has both agent_command and run_agent. Keep one.")
    if not isinstance(line, str):
        raise implementation.mistake(f"agent_command must be one line of text, not {brief(line)}")
    return Command.read(line, implementation.source)


def _models(implementation: Implementation) -> dict[str, str]:
    models = implementation.member("models") or {}
    if isinstance(models, ModuleType):  # As from `from pydantic_ai import models`.
        models = {}
    if not isinstance(models, Mapping) or not all(
        vendor in _DEFAULT_MODELS and isinstance(name, str) and name
        for vendor, name in models.items()
    ):
        raise implementation.mistake(f"models must be like {_DEFAULT_MODELS}, not {brief(models)}")
    return _DEFAULT_MODELS | dict(models)


def _tool(implementation: Implementation) -> tuple[str, Mapping[str, Any]] | None:
    match implementation.member("tool"):
        case None:
            return None
        case [str(name), Mapping() as arguments] if _is_json(dict(arguments)):
            return name, dict(arguments)
        # A decorator of this name is what agent frameworks export, and declares nothing.
        case other if callable(other):
            return None
        case other:
            raise implementation.mistake(
                f'tool must be (name, arguments), like ("ping", {{"n": 1}}), not {brief(other)}'
            )


def _is_json(value: object) -> bool:
    try:
        json.dumps(value, allow_nan=False)
    except (TypeError, ValueError):
        return False
    return True
