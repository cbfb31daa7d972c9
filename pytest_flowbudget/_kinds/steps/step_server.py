"""Lets a child process perform a step: it asks us, over loopback, and prints the answer."""

import contextlib
import secrets
import socket
import sys
import threading
from collections.abc import Callable

from pytest_flowbudget._kinds.steps.cli_output import (
    CliTokens,
    claude_result,
    codex_stream,
    json_lines,
)
from pytest_flowbudget._kinds.steps.record import Performed
from pytest_flowbudget._values.errors import AdapterError, Halt

# `_socket`, since importing `socket` would double the time that each step takes to start.
_CHILD = (
    "import _socket,sys;s=_socket.socket();s.connect(('127.0.0.1',int(sys.argv[1])));"
    "s.sendall(sys.argv[2].encode());a=b''.join(iter(lambda:s.recv(65536),b''));"
    "sys.stdout.buffer.write(a[1:]);sys.exit(a[:1]!=b'+')"
)
_TICKET_BYTES = 16


class StepServer:
    def __init__(self) -> None:
        self._tickets: dict[bytes, Callable[[], Performed]] = {}
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._closing = False
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def command(self, perform: Callable[[], Performed]) -> list[str]:
        """It exits with 1 if the attempt failed, having printed its usage all the same."""
        ticket = secrets.token_hex(_TICKET_BYTES)
        self._tickets[ticket.encode()] = perform
        return [sys.executable, "-ISc", _CHILD, str(self._listener.getsockname()[1]), ticket]

    def close(self) -> None:
        self._closing = True
        socket.create_connection(self._listener.getsockname()).close()  # Wakes `accept`.
        self._thread.join()
        self._listener.close()

    def _serve(self) -> None:
        while not self._closing:
            connection, _ = self._listener.accept()
            # An attempt may wait for its release while others start.
            threading.Thread(target=self._answer, args=[connection], daemon=True).start()

    def _answer(self, connection: socket.socket) -> None:
        # The world remembers a halt or a mistake, and raises it in the check's own thread.
        with connection, contextlib.suppress(OSError, Halt, AdapterError):
            if perform := self._tickets.get(connection.recv(2 * _TICKET_BYTES)):
                done = perform()
                connection.sendall(f"{'+' if done.attempt.ok else '-'}{_output(done)}".encode())


def _output(done: Performed) -> str:
    attempt = done.attempt
    cached = (attempt.tokens_cache_read, attempt.tokens_cache_write)
    tokens = CliTokens(attempt.tokens_input - sum(cached), attempt.tokens_output, *cached)
    if done.model is None:
        return ""
    if done.model.startswith("claude"):
        return json_lines(claude_result({done.model: tokens}, ok=attempt.ok))
    return codex_stream(tokens)
