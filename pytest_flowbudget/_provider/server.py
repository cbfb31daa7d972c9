"""The provider's socket and threads."""

import socket
import threading
from contextlib import suppress
from functools import partial
from typing import Self

from pytest_flowbudget._provider.exchange import Reply, Script
from pytest_flowbudget._provider.handler import Handler
from pytest_flowbudget._provider.record import Record

KEY = "sk-flowbudget-made-up-key"
THREAD_NAME = "flowbudget"


class ProviderServer:
    """Serves on a free loopback port until it is closed. Assign to `record` to start afresh."""

    key = KEY

    def __init__(
        self, script: Script = lambda request: Reply(), *, keeps_connections: bool = True
    ) -> None:
        self.record = Record(script)
        self.keeps_connections = keeps_connections
        self._listener = socket.create_server(("127.0.0.1", 0), backlog=128)
        self._address = self._listener.getsockname()
        self.url = f"http://127.0.0.1:{self._address[1]}"
        self._connections: set[socket.socket] = set()
        self._closed = False
        self._acceptor = threading.Thread(target=self._accept, name=THREAD_NAME, daemon=True)
        self._acceptor.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        if self._closed:
            return
        self._closed = True
        # A connection wakes `accept` on every platform, where polling would cost its interval.
        with socket.socket() as waker:
            waker.connect_ex(self._address)
            self._acceptor.join()
        self._listener.close()
        for connection in self._connections.copy():
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def _accept(self) -> None:
        while not self._closed:
            with suppress(ConnectionError):
                connection, address = self._listener.accept()
                self._connections.add(connection)
                serve = partial(self._serve, connection, address)
                try:
                    threading.Thread(target=serve, name=THREAD_NAME, daemon=True).start()
                except RuntimeError:  # From Python 3.12, no thread can start during the exit.
                    serve()

    def _serve(self, connection: socket.socket, address: tuple[str, int]) -> None:
        with connection, suppress(OSError):
            Handler(connection, address, self)  # type: ignore[arg-type]
        self._connections.discard(connection)
