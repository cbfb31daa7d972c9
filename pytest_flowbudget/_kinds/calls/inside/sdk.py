"""Calls through an `openai` or `anthropic` client, or whatever stands in for one.

One coroutine serves plain and async clients. For a plain one it never waits, so it needs no loop.
"""

import inspect
from contextlib import AsyncExitStack, suppress
from typing import Any

from pytest_flowbudget._kinds.calls.inside.arguments import arguments_for, is_last_to_read
from pytest_flowbudget._kinds.calls.inside.instructions import ClientShape, MakeCalls
from pytest_flowbudget._kinds.calls.routes import RESOURCES, plain_route

_TIMEOUT_S = 500


class SdkClient:
    def __init__(self, client: Any) -> None:
        self._client = client
        self._left_open: list[object] = []
        methods = {api: self._method_if_any(plain_route(api)) for api in RESOURCES}
        apis = tuple(api for api, method in methods.items() if callable(method))
        self.is_async = "Async" in type(client).__name__ or any(
            inspect.iscoroutinefunction(each) or inspect.iscoroutinefunction(inspect.unwrap(each))
            for each in filter(callable, [*methods.values(), self._method_if_any("close")])
        )
        vendor = "Anthropic" if apis == ("messages",) else "OpenAI"
        self.shape = ClientShape(f"{'Async' if self.is_async else ''}{vendor}", apis)

    async def call(self, instruction: MakeCalls) -> None:
        step = instruction.step
        reply = await _awaited(self._method(step.route)(**arguments_for(instruction)))
        if step.reads == "nothing":
            self._left_open.append(reply)
            return
        async with AsyncExitStack() as stack:
            if "with_streaming_response" in step.route:
                reply = await self._entered(reply, stack)
            if "_response" in step.route:
                reply = await _awaited(reply.parse())
            if step.stream:
                stream = await self._entered(reply, stack)
                events = stream.text_stream if step.reads == "text" else stream
                await self._read(events, step.reads)

    def _method(self, route: str) -> Any:
        found = self._client
        for name in route.split("."):
            is_copy = name == "with_options()"
            found = found.with_options(timeout=_TIMEOUT_S) if is_copy else getattr(found, name)
        return found

    def _method_if_any(self, route: str) -> Any:
        with suppress(Exception):  # A wrapper may refuse at the very attribute.
            return self._method(route)

    async def _entered(self, value: Any, stack: AsyncExitStack) -> Any:
        """A wrapper's stream may be a bare generator, which can only be closed."""
        is_plain = hasattr(type(value), "__enter__")
        if hasattr(type(value), "__aenter__") and (self.is_async or not is_plain):
            return await stack.enter_async_context(value)
        if is_plain:
            return stack.enter_context(value)
        if close := getattr(value, "aclose", None) or getattr(value, "close", None):
            stack.push_async_callback(lambda: _awaited(close()))
        return value

    async def _read(self, events: Any, reads: str) -> None:
        if self.is_async and hasattr(type(events), "__aiter__"):
            async for event in events:
                if is_last_to_read(event, reads):
                    break
        else:
            any(is_last_to_read(event, reads) for event in events)


async def _awaited(value: Any) -> Any:
    return await value if inspect.isawaitable(value) else value
