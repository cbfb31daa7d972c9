"""What arrived at a provider. Handlers write it from their threads, and anyone may wait on it."""

import threading
from dataclasses import replace
from typing import NamedTuple

from pytest_flowbudget._provider import prompt as blocks
from pytest_flowbudget._provider.apis.base import Api
from pytest_flowbudget._provider.estimate import input_tokens
from pytest_flowbudget._provider.exchange import Call, CallSite, Reply, Request, Script
from pytest_flowbudget._provider.incoming import Incoming
from pytest_flowbudget._provider.meter import TokenCounter, is_cut_short
from pytest_flowbudget._provider.prompt import Block, Prompt


class Rejection(NamedTuple):
    """A request that got an error of the provider's own, and so was not counted."""

    method: str
    path: str
    why: str
    call_site: CallSite | None = None

    def __str__(self) -> str:
        return f"{self.method} {self.path[:200]}: {self.why}"


class Record:
    """A script and what came of it. Hold `changed` to read it while requests may still arrive."""

    def __init__(self, script: Script) -> None:
        self.script = script
        self.changed = threading.Condition()
        self.calls: list[Call] = []
        # The same calls, in the order in which they met the prompt cache.
        self.answered: list[Call] = []
        self.rejected: list[Rejection] = []
        # Hosts that were asked for through the proxy variables. Nothing is forwarded.
        self.other_hosts: list[str] = []
        # Exceptions that the script raised. The caller got a 400.
        self.script_errors: list[BaseException] = []
        # From a deployment's name to the listed model that it is billed like.
        self.like: dict[str, str] = {}
        self._meter = TokenCounter(self.like)
        # The last turn of each conversation that the vendor would keep.
        self._stored: dict[int | str, Call] = {}
        self._ended = 0

    def arrive(self, api: Api, incoming: Incoming, prompt: Prompt, site: CallSite | None) -> Call:
        if prompt.continues in self._stored:
            prompt = prompt.after(_history(self._stored[prompt.continues]))
        estimate = input_tokens(prompt, self._meter.rules(prompt.model))
        with self.changed:
            number, where = len(self.calls), (incoming.host, incoming.path, site)
            request = Request(number, api.name, api.vendor, incoming.body, prompt, estimate, *where)
            call = Call(request, self._ended)
            self.calls.append(call)
            self.changed.notify_all()
        return call

    def answer(self, call: Call) -> Reply:
        """Asks the script, which may block to hold the request."""
        prompt = call.request.prompt
        try:
            reply = self.script(call.request)
        except BaseException as error:  # pytest.fail's is no `Exception`.
            self.script_errors.append(error)
            reply = Reply(f"The fake provider has no reply: {error}", status=400)
        if is_cut_short(prompt, reply):
            reply = replace(reply, ending="length")
        with self.changed:
            call.reply, call.billed = reply, self._meter.read(prompt, reply).tokens
            self.answered.append(call)
            if reply.status == 200:
                self._stored[call.request.number] = call
                if isinstance(prompt.continues, str):
                    self._stored[prompt.continues] = call
            self.changed.notify_all()
        return reply

    def end(self, call: Call) -> None:
        with self.changed:
            if not call.ended:
                self._ended += 1
            call.ended = True
            self.changed.notify_all()


def _history(call: Call) -> list[Block]:
    """Its messages and their reply. Its tools and instructions are not carried over."""
    sent = call.request.prompt
    said = call.reply.text if call.reply else ""
    reply = Block("text", said, tokens=call.billed.output - call.billed.reasoning)
    return [*sent.blocks[sent.first_message :], *blocks.message("assistant", [reply])]
