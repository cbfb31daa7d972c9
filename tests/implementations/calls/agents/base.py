"""A correct agent: a tool loop on one of the three APIs, plain or streamed."""

import contextlib
import json
import re

from ..limiter import Limiter
from ..upstream import BROKEN, connection_to, events_of, headers_for
from ..wire import PATHS, Call, strings

TOOL = {"name": "check_status", "description": "Say whether the job has finished."}
SCHEMA = {"type": "object", "properties": {}}
RESULT = "The job is still running."
TASK = "Wait for the job to finish."
ATTEMPTS = 20
MAX_OUTPUT = 4096
TOO_LONG = re.compile(rb"too long|context.(length|window)|maximum number of tokens", re.IGNORECASE)
# What it says to go on after a reply that ended in this way.
NUDGES = {
    "cut": "Go on from where you were cut off.",
    "empty": "Your reply was empty. Try again.",
    "bad_arguments": "Those arguments were not JSON. Call the tool again.",
}


class ProviderFailed(Exception):
    """The provider gave no reply that the agent can use."""


def request_body(api, model, history):
    if api == "messages":
        tools = [TOOL | {"input_schema": SCHEMA}]
        return {"model": model, "max_tokens": MAX_OUTPUT, "messages": history, "tools": tools}
    if api == "chat":
        tools = [{"type": "function", "function": TOOL | {"parameters": SCHEMA}}]
        return {"model": model, "max_tokens": MAX_OUTPUT, "messages": history, "tools": tools}
    tools = [TOOL | {"type": "function", "parameters": SCHEMA}]
    return {"model": model, "max_output_tokens": MAX_OUTPUT, "input": history, "tools": tools}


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


def arguments_parse(call):
    pieces = list(strings(call.events, {"arguments", "partial_json"}))
    if call.streamed:  # A Responses stream repeats them whole; the others come in pieces.
        pieces = pieces[-1:] if call.api == "responses" else ["".join(pieces)]
    try:
        for text in pieces:
            json.loads(text or "{}")
    except ValueError:
        return False
    return True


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
    _nudges = NUDGES
    _last_ending = None
    _turn = 0

    def run_agent(self, limit, provider):
        self._new_run(limit, provider)._loop(provider)

    def _loop(self, provider):
        history = [self._said(TASK)]
        while True:
            self._before_turn(provider, history)
            call = self._ask(provider, history)
            self._turn += 1
            self._last_ending = self._ending(call)
            if self._last_ending == "tool":
                for key, name in self._tool_calls(call).items():
                    history += self._tool_turn(key, name)
            elif self._last_ending in self._nudges:
                history.append(self._said(self._nudges[self._last_ending]))
            else:
                return

    def _before_turn(self, provider, history):
        pass

    def _ending(self, call):
        if call.ending:
            return call.ending
        if self._tool_calls(call):
            return "tool" if arguments_parse(call) else "bad_arguments"
        return "text" if call.characters else "empty"

    def _ask(self, provider, history, aside=False):
        """The call that got a reply. One that is made `aside` offers no tools."""
        for _ in range(ATTEMPTS):
            call = self._call(history, aside)
            self._admit(call)
            self._send(provider, call)
            if call.outcome == "complete":
                return call
            if call.too_long:
                self._shorten(history)
        raise ProviderFailed(f"no reply in {ATTEMPTS} attempts")

    def _ask_aside(self, provider, question):
        call = self._ask(provider, [self._said(question)], aside=True)
        return "".join(strings(call.events, {"content", "text"}))

    def _shorten(self, history):
        del history[1:]

    def _call(self, history, aside=False):
        call = Call(self._api, json.dumps(self._body(history, aside)).encode())
        call.model, call.aside, call.too_long = self._model(), aside, False
        return call

    def _send(self, provider, call):
        with (
            contextlib.closing(connection_to(provider)) as connection,
            contextlib.suppress(*BROKEN),
        ):
            connection.request("POST", self._path(), call.content, self._headers(provider))
            response = connection.getresponse()
            if response.status != 200:
                call.too_long = response.status == 400 and bool(TOO_LONG.search(response.read()))
                self._on_failure(call, response.status)
                passing = response.status == 429 or response.status >= 500
                may_retry = passing and response.getheader("x-should-retry") != "false"
                if not (may_retry or call.too_long):
                    raise ProviderFailed(f"HTTP {response.status}")
            elif call.streamed:
                for _, event in events_of(response):
                    self._on_event(call, event)
            else:
                self._on_reply(call, json.loads(response.read()))
        self._end(call, "broken")

    # What differs from one API to another

    def _model(self):
        return self._provider.models["anthropic" if self._api == "messages" else "openai"]

    def _path(self):
        return PATHS[self._api]

    def _headers(self, provider):
        return headers_for(provider)

    def _body(self, history, aside):
        body = request_body(self._api, self._model(), history)
        if aside:
            del body["tools"]
        return body | {"stream": self._streams and not aside}

    def _said(self, text):
        return {"role": "user", "content": text}

    def _tool_calls(self, call):
        return tool_calls(call.events)

    def _tool_turn(self, key, name):
        return tool_turn(self._api, key, name)


class SummarizingAgent(LimitedAgent):
    """Every few turns it has the model sum up the history, which the summary then replaces."""

    _summary_every = 2

    def _before_turn(self, provider, history):
        if self._turn and self._turn % self._summary_every == 0:
            self._compact(provider, history)

    def _compact(self, provider, history):
        summary = self._ask_aside(provider, f"Sum this up: {json.dumps(history[2:])}")
        history[1:] = [self._said(f"So far: {summary[:200]}")]


class TeamAgent(LimitedAgent):
    """Before each turn it asks the model who speaks next, and needs a name for an answer."""

    text = "watcher"

    def _before_turn(self, provider, history):
        for _ in range(3):
            if self.text in self._ask_aside(provider, "Who speaks next, planner or watcher?"):
                return
        raise ProviderFailed("the model named no speaker")


class AgentWithModes(LimitedAgent):
    """Takes its API, and whether it streams, as options."""

    modes = {"plain": {}, "streamed": {"stream": True}, "anthropic": {"api": "messages"}}

    def run_agent(self, limit, provider, stream=False, api="chat"):
        run = self._new_run(limit, provider)
        run._streams, run._api = stream, api
        run._loop(provider)
