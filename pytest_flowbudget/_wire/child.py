"""The conversation with a child (docs/protocol.md)."""

import contextlib
import itertools
import json
import os
from collections.abc import Callable
from typing import Any, NoReturn

from pytest_flowbudget._values.errors import AdapterError, Halt
from pytest_flowbudget._values.text import brief
from pytest_flowbudget._wire.overlap import OverlappingCalls
from pytest_flowbudget._wire.process import LONGEST_LINE, Process, StderrTail
from pytest_flowbudget._wire.values import Codec, decode_error, encode_error

PROTOCOL = 1
_Message = dict[str, Any]


class Child:
    """Started when it is first needed, and again after anything that leaves its state in doubt."""

    def __init__(self, source: str, argv: list[str]) -> None:
        self.stderr = StderrTail()
        # Entered around each restart.
        self.starting: Callable[[], contextlib.AbstractContextManager[None]]
        self.starting = contextlib.nullcontext
        # Whether it may be told the time with each message, to save it from asking.
        self.has_a_virtual_clock = False
        self._source = source
        self._argv = argv
        self._folder = os.getcwd()
        self._process: Process | None = None
        self._codec = Codec(self.request)
        self._decoder = json.JSONDecoder(object_hook=self._codec.decode_tag)
        # A step's command, or an attempt in another thread, moves the clock between messages.
        self._clock_moves_unseen = False
        self._ids = itertools.count(1)
        self._awaited: dict[int, _Message | None] = {}

    def start(self) -> _Message:
        """Returns its hello."""
        try:
            self._process = Process(self._argv, self._folder, self.stderr)
        except OSError as error:
            self._refuse(f"cannot start {self._argv[0]}: {error.strerror}")
        hello = self._receive()
        if hello.get("type") != "hello":
            self._refuse(f"its first message must be a hello, not {brief(hello)}")
        if hello.get("protocol") != PROTOCOL:
            version = brief(hello.get("protocol"))
            self._refuse(f"it speaks protocol version {version}, and this kit speaks {PROTOCOL}")
        return hello

    def stop(self, *, politely: bool = True) -> int | None:
        process, self._process = self._process, None
        self._codec.forget()
        return process.stop(politely=politely) if process else None

    def interrupt(self) -> None:
        """From another thread: makes a blocked read return."""
        if process := self._process:
            process.kill()

    def end_scenario(self) -> None:
        self._codec.forget()
        self._clock_moves_unseen = False
        if self._process:
            self._send({"type": "forget"})

    def request(self, message: _Message) -> Any:
        """The child's answer. Meanwhile it may call back, and a callback may ask again."""
        number = next(self._ids)
        self._awaited[number] = None
        overlapping = OverlappingCalls()
        try:
            if self._process is None:
                with self.starting():
                    self.start()
            plain = message if message["type"] == "get" else self._codec.encode(message)
            self._send(plain | {"id": number})
            while (answer := self._awaited[number]) is None:
                self._handle(self._receive(), overlapping)
            overlapping.finish()
        except BaseException:
            self.stop(politely=False)
            overlapping.raise_failure()
            raise
        finally:
            del self._awaited[number]
        if answer["type"] == "error":
            raise decode_error(answer["error"])
        value = answer.get("value")
        if "fields" in message and not (
            isinstance(value, list) and len(value) == len(message["fields"])
        ):
            self._refuse(f"a get is answered with one value for each field, not {brief(value)}")
        return value

    def _handle(self, message: _Message, overlapping: OverlappingCalls) -> None:
        kind, number, error = message.get("type"), message.get("id"), message.get("error")
        if (
            kind == "call"
            and type(message.get("function")) is int
            and type(message.get("args")) is list
        ):
            self._serve(message, overlapping)
        elif kind != "result" and not (
            kind == "error" and isinstance(error, dict) and "name" in error
        ):
            self._refuse(f"it sent {brief(message)}, which is no result, error or call")
        elif type(number) is not int or number not in self._awaited:
            self._refuse(f"it answered the id {brief(number)}, which no open request has")
        else:
            self._awaited[number] = message

    def _serve(self, call: _Message, overlapping: OverlappingCalls) -> None:
        function, world = self._codec.functions.get(call["function"]), self._codec.world
        process, blocks = self._alive(), function in getattr(world, "_wire_blocking", ())
        self._clock_moves_unseen |= blocks or function == getattr(world, "command", False)

        def answer() -> _Message:
            return self._call_back(function, call["args"]) | {"id": call.get("id")}

        def wake() -> None:
            if self._process is process:
                process.kill()

        if blocks:
            overlapping.start(lambda: process.write(_line(answer())), on_failure=wake)
        else:
            self._send(answer())

    def _call_back(self, function: Callable[..., Any] | None, args: list[Any]) -> _Message:
        try:
            # A function of a scenario that is over does nothing: a late listener must not crash.
            value = function(*args) if function else None
        except AdapterError:
            raise
        except Exception as error:
            return {"type": "error", "error": encode_error(error)}
        return {"type": "result", "value": self._codec.encode(value)}

    def _send(self, message: _Message) -> None:
        if self._codec.world and self.has_a_virtual_clock and not self._clock_moves_unseen:
            message = message | {"now_ms": self._codec.world.now_ms()}
        self._alive().write(_line(message))

    def _receive(self) -> _Message:
        while (line := self._alive().read_line()).isspace() and len(line) < LONGEST_LINE:
            pass
        if not line:
            raise Halt(f"exited with status {self.stop()} when an answer was due")
        if len(line) == LONGEST_LINE:
            self._refuse(f"it sent a line longer than the limit of {LONGEST_LINE // 2**20} MiB")
        text = line.decode(errors="replace").strip()
        try:
            message = self._decoder.decode(text)
        except json.JSONDecodeError:
            message = None
        except (KeyError, TypeError, ValueError, RecursionError):
            self._refuse(f"it sent a broken tag, or nested too deep, in {brief(text)}")
        if not isinstance(message, dict) or "type" not in message:
            self._refuse(
                f"it wrote {brief(text)} to stdout, which is for the protocol alone. Log to stderr."
            )
        return message

    def _alive(self) -> Process:
        if self._process is None:
            raise Halt("exited inside a callback")
        return self._process

    def _refuse(self, problem: str) -> NoReturn:
        self.stop(politely=False)
        raise AdapterError(self._source, problem + self.stderr.take())


def _line(message: _Message) -> bytes:
    return f"{json.dumps(message)}\n".encode()
