"""One event loop for a scenario. It runs only while something is awaited."""

import asyncio
from collections.abc import Awaitable
from contextvars import Context
from typing import Any


class EventLoop:
    """One task awaits everything, so a context manager is left in the task that entered it."""

    def __init__(self, variables: Context) -> None:
        # With a factory, the runner leaves the thread's current loop alone.
        self._runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        self._loop = self._runner.get_loop()
        self._jobs: asyncio.Queue[tuple[Awaitable[Any], asyncio.Future[Any]]] = asyncio.Queue()
        self._deferred: list[asyncio.Future[Any]] = []
        self._is_closing = False
        self._variables = variables
        self._task: asyncio.Task[None] | None = None

    def wait_for(self, awaitable: Awaitable[Any], *, is_outermost: bool) -> Any:
        if self._loop.is_running():  # A listener is calling back. It cannot wait, so we do, later.
            self._deferred.append(asyncio.ensure_future(awaitable))
            return None
        if is_outermost:
            self._task = self._task or self._loop.create_task(self._work(), context=self._variables)
            done = self._loop.create_future()
            self._jobs.put_nowait((awaitable, done))
        else:  # From a listener inside a plain call, which has entered the variables' context.
            done = self._loop.create_task(_outcome(awaitable))
        result, error = self._loop.run_until_complete(done)
        if error:
            raise error
        while self._deferred:
            self._loop.run_until_complete(self._deferred.pop(0))
        return result

    def close(self) -> None:
        self._is_closing = True
        self._runner.close()

    async def _work(self) -> None:
        while not self._is_closing:
            awaitable, done = await self._jobs.get()
            done.set_result(await _outcome(awaitable))


async def _outcome(awaitable: Awaitable[Any]) -> tuple[Any, BaseException | None]:
    try:
        return await awaitable, None
    except BaseException as error:
        return None, error
