"""OpenAI's Chat Completions API."""

import re
from collections.abc import Iterator

from pytest_flowbudget._provider import prompt
from pytest_flowbudget._provider.apis import openai
from pytest_flowbudget._provider.apis.base import at, feature, listed, read_options
from pytest_flowbudget._provider.exchange import Answer, Event, Json, Tokens
from pytest_flowbudget._provider.incoming import Incoming
from pytest_flowbudget._provider.prompt import Block, Prompt

_OPTIONS = openai.SHARED_OPTIONS | {
    "max_tokens": "max_tokens",
    "max_completion_tokens": "max_tokens",
    "n": "n",
    "reasoning_effort": "effort",
    "verbosity": "verbosity",
    "modalities": "modalities",
    "prediction": "prediction",
    # Gateways and other vendors take Anthropic's form.
    "thinking.type": "thinking",
    "thinking.budget_tokens": "thinking_budget",
}
_FINISH_REASONS = {"done": "stop", "tools": "tool_calls", "length": "length", "refusal": "stop"}


class Chat(openai.OpenAi):
    name = "chat"
    route = r"/chat/completions"

    def read(self, incoming: Incoming, route: re.Match[str]) -> Prompt:
        body = incoming.body
        model, options = openai.model_and_deployment(incoming)
        options |= read_options(body, _OPTIONS)
        openai.read_plugins(body, options)
        if body.get("web_search_options") is not None:
            options |= feature("web_search", body["web_search_options"])
        tools = listed(body.get("tools")) + listed(body.get("functions"))
        blocks = list(openai.read_tools(tools, options))
        blocks += openai.read_schema(at(body, "response_format.json_schema"))
        for message in listed(body.get("messages")):
            blocks += _read_message(message)
        stream = bool(body.get("stream"))
        hides_usage = stream and not at(body, "stream_options.include_usage")
        settings = openai.cache_settings(body)
        settings.update(hides_usage=hides_usage, is_chat=True)
        return Prompt(model, tuple(blocks), stream, options, **settings)

    def body(self, answer: Answer) -> Json:
        reply = answer.reply
        message: Json = {"role": "assistant", "content": reply.text, "refusal": None}
        if reply.ending == "refusal":
            message |= {"content": None, "refusal": reply.text}
        if reply.tools:
            message |= {"content": reply.text or None, "tool_calls": _tool_calls(answer)}
        choice = {"message": message, "finish_reason": _FINISH_REASONS[answer.ending]}
        return _envelope(answer, "chat.completion", choice) | answer.usage_member(_usage)

    def events(self, answer: Answer) -> Iterator[Event]:
        reply, is_hidden = answer.reply, answer.request.hides_usage
        member = "refusal" if reply.ending == "refusal" else "content"
        deltas: list[Json] = [{member: piece} for piece in reply.pieces]
        deltas += [{"tool_calls": [{"index": n} | c]} for n, c in enumerate(_tool_calls(answer))]
        choices: list[Json] = [
            {"delta": {"role": "assistant", "content": ""}, "finish_reason": None},
            *({"delta": delta, "finish_reason": None} for delta in deltas),
            {"delta": {}, "finish_reason": _FINISH_REASONS[answer.ending]},
        ]
        for number, choice in enumerate(choices, 1):
            chunk = _envelope(answer, "chat.completion.chunk", choice)
            if not is_hidden:
                chunk |= _running_usage(answer, to_come=len(choices) - number)
            yield Event(None, chunk, is_content=1 < number < len(choices))
        if not is_hidden and (usage := answer.usage_member(_usage)):
            yield Event(None, _envelope(answer, "chat.completion.chunk", None) | usage)
        yield Event(None, "[DONE]")


def _read_message(message: Json) -> list[Block]:
    role = "system" if message.get("role") == "developer" else str(message.get("role"))
    blocks = list(openai.read_content(message.get("content")))
    if role in ("tool", "function"):
        blocks = prompt.tool_result(blocks)
    called = [call.get("function") or call for call in listed(message.get("tool_calls"))]
    for call in called + listed(message.get("function_call")):
        blocks.append(prompt.tool_call(call.get("name"), call.get("arguments")))
    return prompt.marked(prompt.message(role, blocks), openai.breakpoint_of(message))


def _envelope(answer: Answer, kind: str, choice: Json | None) -> Json:
    indexes = range(answer.request.prompt.choices)
    return {
        "id": answer.id("chatcmpl-"),
        "object": kind,
        "created": openai.CREATED,
        "model": answer.model,
        "choices": [{"index": index} | choice for index in indexes] if choice else [],
    }


def _tool_calls(answer: Answer) -> list[Json]:
    return [
        {
            "id": answer.id("call_", index),
            "type": "function",
            "function": {"name": call.name, "arguments": call.text},
        }
        for index, call in enumerate(answer.reply.tools)
    ]


def _running_usage(answer: Answer, to_come: int) -> Json:
    if answer.reply.running_totals == 1:
        return {"usage": None}
    return answer.usage_member(
        lambda tokens: _usage(tokens._replace(output=max(tokens.output - to_come, 0), reasoning=0))
    )


def _usage(tokens: Tokens) -> Json:
    return {
        "prompt_tokens": tokens.all_input,
        "completion_tokens": tokens.output,
        "total_tokens": tokens.total,
        "prompt_tokens_details": {
            "cached_tokens": tokens.cache_read,
            "cache_write_tokens": tokens.cache_write,
        },
        "completion_tokens_details": {"reasoning_tokens": tokens.reasoning},
    }
