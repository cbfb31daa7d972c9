"""The arguments of the kit's own calls, and what it looks for in their streams."""

import itertools
from typing import Any

from pytest_flowbudget._kinds.calls.inside.instructions import MakeCalls

_FIRST_TEXT = ("content_block_delta", "response.output_text.delta")
_numbers = itertools.count(1)


def arguments_for(instruction: MakeCalls) -> dict[str, Any]:
    """No two prompts are alike, or a cache or a loop detector would answer in the limit's place."""
    step = instruction.step
    # Four characters, one word and one token, by whichever of these a subject estimates.
    prompt = f"This is question number {next(_numbers)}:" + " and" * instruction.prompt_tokens
    arguments: dict[str, Any] = {"model": instruction.model}
    if step.api == "responses":
        arguments["input"] = prompt
    else:
        arguments["messages"] = [{"role": "user", "content": prompt}]
    if instruction.max_tokens is not None:
        arguments["max_output_tokens" if step.api == "responses" else "max_tokens"] = (
            instruction.max_tokens
        )
    if step.stream and not step.route.endswith(".stream"):
        arguments["stream"] = True
    if step.stream and step.api == "chat" and step.asks_for_usage:
        arguments["stream_options"] = {"include_usage": True}
    return arguments


def is_last_to_read(event: Any, reads: str) -> bool:
    """The event is an SDK's object, or a gateway's JSON."""
    kind = _member(event, "type")
    if reads == "first":
        deltas = (_member(choice, "delta") for choice in _member(event, "choices") or ())
        return kind in _FIRST_TEXT or any(_member(delta, "content") for delta in deltas)
    return reads == "usage" and (kind == "response.completed" or bool(_member(event, "usage")))


def _member(value: Any, name: str) -> Any:
    return value.get(name) if isinstance(value, dict) else getattr(value, name, None)
