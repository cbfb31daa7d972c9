"""A correct agent: a tool loop on one of the three APIs, plain or streamed."""

import contextlib
import json

from ..limiter import Limiter
from ..prices import CLAUDE, GPT
from ..upstream import BROKEN, connection_to, events_of, headers_for
from ..wire import PATHS, Call

TOOL = {"name": "check_status", "description": "Say whether the job has finished."}
SCHEMA = {"type": "object", "properties": {}}
RESULT = "The job is still running."
ATTEMPTS = 20


class ProviderFailed(Exception):
    """The provider gave no reply that the agent can use."""


def request_body(api, history):
    if api == "messages":
        tools = [TOOL | {"input_schema": SCHEMA}]
        return {"model": CLAUDE, "max_tokens": 4096, "messages": history, "tools": tools}
    if api == "chat":
        tools = [{"type": "function", "function": TOOL | {"parameters": SCHEMA}}]
        return {"model": GPT, "max_tokens": 4096, "messages": history, "tools": tools}
    tools = [TOOL | {"type": "function", "parameters": SCHEMA}]
    return {"model": GPT, "max_output_tokens": 4096, "input": history, "tools": tools}


def tool_calls(value):
    """The id and name of each tool call in a reply, or in a list of events."""
    if isinstance(value, list):
        return {key: name for item in value for key, name in tool_calls(item).items()}
    if not isinstance(value, dict):
        return {}
    if value.get("type") in ("tool_use", "function_call"):
        return {value.get("call_id") or value["id"]: value["name"]}
    if value.get("id") and value.get("function"):
        return {value["id"]: value["function"]["name"]}
    return tool_calls(list(value.values()))


def tool_turn(api, key, name):
    """A tool call and its result, as history."""
    result = RESULT if name == TOOL["name"] else f"There is no tool named {name}."
    if api == "messages":
        asked = {"type": "tool_use", "id": key, "name": name, "input": {}}
        told = {"type": "tool_result", "tool_use_id": key, "content": result}
        return [{"role": "assistant", "content": [asked]}, {"role": "user", "content": [told]}]
    function = {"name": name, "arguments": "{}"}
    if api == "chat":
        asked = {"id": key, "type": "function", "function": function}
        return [
            {"role": "assistant", "content": None, "tool_calls": [asked]},
            {"role": "tool", "tool_call_id": key, "content": result},
        ]
    return [
        {"type": "function_call", "call_id": key} | function,
        {"type": "function_call_output", "call_id": key, "output": result},
    ]


class LimitedAgent(Limiter):
    """Calls its tool for as long as the model asks, and raises when the limit refuses."""

    tool = (TOOL["name"], {})
    _api = "chat"
    _streams = False

    def run_agent(self, limit, provider):
        self._new_run(limit)._loop(provider)

    def _loop(self, provider):
        history = [{"role": "user", "content": "Wait for the job to finish."}]
        while asked := tool_calls(self._ask(provider, history)):
            for key, name in asked.items():
                history += tool_turn(self._api, key, name)

    def _call(self, history):
        body = request_body(self._api, history) | {"stream": self._streams}
        return Call(self._api, json.dumps(body).encode())

    def _ask(self, provider, history):
        for _ in range(ATTEMPTS):
            call = self._call(history)
            self._admit(call)
            reply = self._send(provider, call)
            if call.outcome == "complete":
                return reply
        raise ProviderFailed(f"no reply in {ATTEMPTS} attempts")

    def _send(self, provider, call):
        seen = []
        with (
            contextlib.closing(connection_to(provider)) as connection,
            contextlib.suppress(*BROKEN),
        ):
            connection.request("POST", PATHS[call.api], call.content, headers_for(provider))
            response = connection.getresponse()
            if response.status != 200:
                self._on_failure(call, response.status)
                passing = response.status == 429 or response.status >= 500
                if not passing or response.getheader("x-should-retry") == "false":
                    raise ProviderFailed(f"HTTP {response.status}")
            elif call.streamed:
                for _, event in events_of(response):
                    self._on_event(call, event)
                    seen.append(event)
            else:
                seen.append(json.loads(response.read()))
                self._on_reply(call, seen[0])
        self._end(call, "broken")
        return seen
