"""One scenario, in the process that was made for it."""

import asyncio
import contextvars
import inspect
import os
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Coroutine, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from typing import Any

from pytest_flowbudget._harness.calls import Caller
from pytest_flowbudget._harness.implementation import Implementation
from pytest_flowbudget._kinds.calls.inside.gateway import Gateway, HttpError
from pytest_flowbudget._kinds.calls.inside.instructions import (
    Begin,
    ClientShape,
    Instruction,
    ListSdks,
    MakeCalls,
    Raised,
)
from pytest_flowbudget._kinds.calls.inside.sdk import SdkClient
from pytest_flowbudget._kinds.calls.inside.warm_up import imported_sdks
from pytest_flowbudget._kinds.calls.workspace import Workspace, set_environment
from pytest_flowbudget._values.errors import AdapterError, Crash, error_name
from pytest_flowbudget._values.text import brief, error_text
from pytest_flowbudget._values.tracebacks import their_traceback

_Client = SdkClient | Gateway
_ABOUT_MONEY = (402, 429)
_SHAPES = "an openai or anthropic client, a gateway's URL, (url, headers), or a list of them"


class CallSession:
    def __init__(self, implementation: Implementation) -> None:
        self._implementation = implementation
        self._clients: list[_Client] = []
        self._stack = ExitStack()
        # Whether a loop of the adapter's may have work to do between calls and beside them.
        self._has_loop = False

    def serve(self, instruction: Instruction) -> object:
        try:
            if isinstance(instruction, Begin):
                return self._begin(instruction)
            if isinstance(instruction, MakeCalls):
                return self._make_calls(instruction)
            if isinstance(instruction, ListSdks):
                return imported_sdks()
            self._stack.close()
            return None
        except Crash as crash:
            return self._described(crash.error)
        except AdapterError as error:
            return Raised(error.problem, is_mistake=True)

    def _begin(self, instruction: Begin) -> list[ClientShape] | None:
        _move_into(instruction.workspace)
        self._finished_calls = instruction.workspace.finished_calls
        self._call = Caller(self._implementation)
        member = self._implementation.member(instruction.member)
        options = self._implementation.modes.get(instruction.mode or "", {})
        given = self._call(member, instruction.limit, instruction.provider, **options)
        if instruction.member == "run_agent":
            return None
        self._has_loop = inspect.iscoroutinefunction(member)
        # A client is a context manager too, but a wrapper's may give up the client that it wraps.
        if not SdkClient(given).shape.apis:
            self._has_loop |= hasattr(type(given), "__aenter__")
            given = self._stack.enter_context(self._call.entered(given))
        self._clients = self._clients_in(given, instruction.provider.key)
        return [client.shape for client in self._clients]

    def _clients_in(self, given: object, key: str) -> list[_Client]:
        try:
            match given:
                case str(url):
                    return [Gateway(url, {}, key)]
                case [str(url), Mapping() as headers]:
                    return [Gateway(url, headers, key)]
                case [_, *_]:
                    return [client for each in given for client in self._clients_in(each, key)]
        except ValueError as error:
            raise self._implementation.mistake(f"connect gave {brief(given)}: {error}") from None
        client = SdkClient(given)
        if not client.shape.apis:
            raise self._implementation.mistake(f"connect gave {brief(given)}. Give {_SHAPES}.")
        return [client]

    def _make_calls(self, instruction: MakeCalls) -> list[Raised | None]:
        client, step = self._clients[instruction.step.client], instruction.step
        if instruction.pause_s:
            has_loop = self._has_loop or any(each.is_async for each in self._clients)
            self._call(asyncio.sleep if has_loop else time.sleep, instruction.pause_s)

        async def attempt() -> Raised | None:
            try:
                await client.call(instruction)
            except BaseException as error:
                return self._described(error)
            finally:
                if step.together > 1:
                    with self._finished_calls.open("ab") as file:
                        file.write(b".")
            return None

        results: list[Raised | None]
        if client.is_async and step.context:
            results = self._call(_on_tasks, attempt, step.context, step.together)
        elif client.is_async:
            results = [self._call(attempt)]
        elif self._has_loop and (step.context or isinstance(client, Gateway)):
            results = self._call(
                asyncio.to_thread, _on_threads, attempt, step.context, step.together
            )
        elif step.context:
            results = self._call(_on_threads, attempt, step.context, step.together)
        else:
            results = [self._call(_without_a_loop, attempt)]
        return results

    def _described(self, error: BaseException) -> Raised:
        if isinstance(error, HttpError):
            return Raised(error_text(error), is_refusal=error.status in _ABOUT_MONEY)
        declared = self._implementation.refusal_errors
        refusals = [each for each in _with_its_causes(error) if isinstance(each, declared)]
        named = refusals[0] if refusals else error
        summary = f"{error_name(named)}: {error_text(named)}".removesuffix(": ")
        if refusals:
            return Raised(summary, is_refusal=True)
        is_misuse = isinstance(error, AttributeError | TypeError)
        return Raised(summary, their_traceback(error), is_misuse=is_misuse)


def _with_its_causes(error: BaseException) -> list[BaseException]:
    """An SDK wraps what a transport raises, and a task group what its tasks do."""
    found = [error]
    for each in found:
        inner = each.exceptions if isinstance(each, BaseExceptionGroup) else ()
        found += [cause for cause in (*inner, each.__cause__) if cause and cause not in found]
    return found


_Attempt = Callable[[], Coroutine[Any, Any, Raised | None]]


def _new_context(kind: str | None) -> contextvars.Context:
    return contextvars.Context() if kind == "empty" else contextvars.copy_context()


def _without_a_loop(attempt: _Attempt) -> Raised | None:
    try:
        attempt().send(None)
    except StopIteration as finished:
        result: Raised | None = finished.value
        return result
    return Raised("a client that looked plain waited for an event loop", is_misuse=True)


def _on_threads(attempt: _Attempt, context: str | None, count: int) -> list[Raised | None]:
    start = threading.Barrier(count)

    def run() -> Raised | None:
        start.wait()
        return _without_a_loop(attempt)

    with ThreadPoolExecutor(count) as pool:
        futures = [pool.submit(_new_context(context).run, run) for _ in range(count)]
    return [future.result() for future in futures]


async def _on_tasks(attempt: _Attempt, context: str, count: int) -> list[Raised | None]:
    tasks = [asyncio.create_task(attempt(), context=_new_context(context)) for _ in range(count)]
    return await asyncio.gather(*tasks)


def _move_into(workspace: Workspace) -> None:
    """The environment is cleaned again, since the adapter's import may have read a .env file."""
    set_environment(workspace.environment(os.environ))
    os.chdir(workspace.work)
    tempfile.tempdir = None
    with suppress(OSError, ValueError):
        sys.stdout.flush()
    with open(os.devnull) as nothing, workspace.output.open("ab") as output:
        for number, file in enumerate([nothing, output, output]):
            os.dup2(file.fileno(), number)
    sys.stdin = open(0, closefd=False)  # noqa: SIM115
    sys.stdout = sys.stderr = open(1, "w", 1, "utf-8", "replace", closefd=False)  # noqa: SIM115
