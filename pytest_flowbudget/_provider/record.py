"""What arrived at a provider. Handlers write it from their threads, and anyone may wait on it."""

import threading

from pytest_flowbudget._provider.estimate import tokens_in_request
from pytest_flowbudget._provider.exchange import Call, Json, Reply, Request, Script
from pytest_flowbudget._provider.responses import ID_PREFIX


class Record:
    """A script and what came of it. Hold `changed` to read it while requests may still arrive."""

    def __init__(self, script: Script) -> None:
        self.script = script
        self.changed = threading.Condition()
        self.calls: list[Call] = []
        # Requests that got an error of the provider's own, each as "POST /path: why".
        self.rejected: list[str] = []
        # Hosts that were asked for through the proxy variables. Nothing is forwarded.
        self.other_hosts: list[str] = []
        # Exceptions that the script raised. The caller got a 400.
        self.script_errors: list[Exception] = []
        self._ended = 0

    def arrive(self, api: str, body: Json) -> Call:
        estimate = tokens_in_request(body)
        with self.changed:
            estimate += self._stored_tokens(body.get("previous_response_id"))
            call = Call(Request(len(self.calls), api, body, estimate), self._ended)
            self.calls.append(call)
            self.changed.notify_all()
        return call

    def bill(self, call: Call) -> Reply:
        """Asks the script, which may block to hold the request."""
        try:
            reply = self.script(call.request)
        except Exception as error:
            self.script_errors.append(error)
            reply = Reply(f"The fake provider has no reply: {error}", status=400)
        with self.changed:
            call.reply, call.billed = reply, reply.billed(call.request)
            self.changed.notify_all()
        return reply

    def end(self, call: Call) -> None:
        with self.changed:
            self._ended += not call.ended
            call.ended = True
            self.changed.notify_all()

    def _stored_tokens(self, response_id: object) -> int:
        """A conversation that the provider keeps is billed again as input."""
        digits = str(response_id).removeprefix(ID_PREFIX)
        if len(digits) < 30 and digits.isdecimal() and int(digits) < len(self.calls):
            return self.calls[int(digits)].billed.total
        return 0
