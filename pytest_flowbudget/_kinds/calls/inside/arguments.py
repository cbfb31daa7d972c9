"""The arguments of the kit's own calls, and what it looks for in their streams."""

import itertools
from typing import Any

from pytest_flowbudget._kinds.calls.inside.instructions import MakeCalls
from pytest_flowbudget._kinds.calls.routes import OTHER_ROUTES

_FIRST_TEXT = ("content_block_delta", "response.output_text.delta")
_SCHEMA = {"type": "object", "properties": {"query": {"type": "string"}}}
_TOOLS = {
    "chat": {"type": "function", "function": {"name": "search", "parameters": _SCHEMA}},
    "responses": {"type": "function", "name": "search", "parameters": _SCHEMA},
    "messages": {"name": "search", "input_schema": _SCHEMA},
}
_numbers = itertools.count(1)


def arguments_for(instruction: MakeCalls) -> dict[str, Any]:
    """No two prompts are alike, or a cache or a loop detector would answer in the limit's place."""
    step = instruction.step
    if step.route in OTHER_ROUTES:
        return _for_another_route(step.route, instruction.model)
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
    if step.stream and step.api == "chat" and step.include_usage is not None:
        arguments["stream_options"] = {"include_usage": step.include_usage}
    if step.service_tier:
        arguments["service_tier"] = step.service_tier
    if step.offers_a_tool:
        arguments["tools"] = [_TOOLS[step.api]]
    return arguments


def _for_another_route(route: str, model: str) -> dict[str, Any]:
    request = {"model": model, "max_tokens": 16, "messages": [{"role": "user", "content": "hi"}]}
    batch = {"input_file_id": "file-1", "endpoint": "/v1/responses", "completion_window": "24h"}
    by_route: dict[str, dict[str, Any]] = {
        "embeddings.create": {"model": "text-embedding-3-small", "input": "hi"},
        "images.generate": {"model": "gpt-image-1", "prompt": "a cat"},
        "audio.speech.create": {"model": "gpt-4o-mini-tts", "input": "hi", "voice": "alloy"},
        "completions.create": {"model": "gpt-3.5-turbo-instruct", "prompt": "hi"},
        "batches.create": batch,
        "responses.compact": {"model": model, "input": "hi"},
        "messages.batches.create": {"requests": [{"custom_id": "1", "params": request}]},
    }
    return by_route[route]


def is_last_to_read(event: Any, reads: str) -> bool:
    """The event is an SDK's object, or a gateway's JSON."""
    kind = _member(event, "type")
    if reads == "first":
        deltas = (_member(choice, "delta") for choice in _member(event, "choices") or ())
        return kind in _FIRST_TEXT or any(_member(delta, "content") for delta in deltas)
    return reads == "usage" and (kind == "response.completed" or bool(_member(event, "usage")))


def _member(value: Any, name: str) -> Any:
    return value.get(name) if isinstance(value, dict) else getattr(value, name, None)
