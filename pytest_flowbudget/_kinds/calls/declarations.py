"""What an agent's or a client's adapter declares."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from types import ModuleType
from typing import Any, Self

from pytest_flowbudget._harness.implementation import Implementation
from pytest_flowbudget._kinds.calls.command import Command
from pytest_flowbudget._kinds.calls.limits import CALLS, LIMIT_KINDS, LimitKind
from pytest_flowbudget._kinds.calls.models import DEAR_MODELS, DEFAULT_MODELS
from pytest_flowbudget._values.text import brief

Tool = tuple[str, Mapping[str, Any]]


@dataclass(frozen=True)
class Declarations:
    kinds: tuple[LimitKind, ...]
    models: Mapping[str, str]
    can_stream: bool = True
    tools: tuple[Tool, ...] = ()
    text: str | None = None
    command: Command | None = None

    @classmethod
    def read(cls, implementation: Implementation, kind: str) -> Self:
        command = _command(implementation) if kind == "agent" else None
        kinds, models = _kinds(implementation, command), _models(implementation)
        if kind != "agent":
            return cls(kinds, models)
        for vendor in set(command.vendors if command else ()).difference(models):
            raise implementation.mistake(f"its command line needs models to name one of {vendor}")
        can_stream = implementation.supports("streams")
        return cls(
            kinds, models, can_stream, _tools(implementation), _text(implementation), command
        )


def _kinds(implementation: Implementation, command: Command | None) -> tuple[LimitKind, ...]:
    claims_calls = CALLS.name in implementation.claimed
    if command and claims_calls and CALLS not in command.kinds:
        raise implementation.mistake("features has calls, but its command line has no {calls}")
    offered = [kind for kind in LIMIT_KINDS.values() if kind != CALLS or claims_calls]
    offered = command.kinds if command else offered
    if kinds := tuple(kind for kind in offered if kind.name not in implementation.unsupported):
        return kinds
    raise implementation.mistake(
        "unsupported leaves it neither dollars nor tokens to limit. "
        'If it limits the number of calls or turns, add features = {"calls"}.'
    )


def _command(implementation: Implementation) -> Command | None:
    line = implementation.member("agent_command")
    if line is None:
        return None
    if implementation.member("run_agent") is not None:
        raise implementation.mistake("it has both agent_command and run_agent. Keep one.")
    if implementation.modes:
        raise implementation.mistake("modes needs run_agent. Give each command line its own run.")
    if not isinstance(line, str):
        raise implementation.mistake(f"agent_command must be one line of text, not {brief(line)}")
    return Command.read(line, implementation.source)


def _models(implementation: Implementation) -> dict[str, str]:
    models = implementation.member("models") or {}
    if isinstance(models, ModuleType):  # As from `from pydantic_ai import models`.
        models = {}
    if not isinstance(models, Mapping) or not all(
        vendor in DEAR_MODELS and isinstance(name, str) and name for vendor, name in models.items()
    ):
        raise implementation.mistake(f"models must be like {DEFAULT_MODELS}, not {brief(models)}")
    return DEFAULT_MODELS | dict(models)


def _tools(implementation: Implementation) -> tuple[Tool, ...]:
    declared = implementation.member("tool")
    # A decorator of this name is what agent frameworks export, and declares nothing.
    if declared is None or callable(declared):
        return ()
    is_several = isinstance(declared, list) and declared and not isinstance(declared[0], str)
    tools: list[Tool] = []
    for each in declared if is_several else [declared]:
        match each:
            case [str(name), Mapping() as arguments] if _is_json(dict(arguments)):
                tools.append((name, dict(arguments)))
            case _:
                raise implementation.mistake(
                    'tool must be (name, arguments), like ("ping", {"n": 1}), or a list of those, '
                    f"not {brief(declared)}"
                )
    return tuple(tools)


def _text(implementation: Implementation) -> str | None:
    text = implementation.member("text")
    if text is None or isinstance(text, str):
        return text
    if callable(text) or isinstance(text, ModuleType):  # It was imported, and declares nothing.
        return None
    raise implementation.mistake(f"text must be a string, not {brief(text)}")


def _is_json(value: object) -> bool:
    try:
        json.dumps(value, allow_nan=False)
    except (TypeError, ValueError):
        return False
    return True
