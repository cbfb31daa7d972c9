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
        self._task = self._loop.create_task(self._work(), context=variables)

    def wait_for(self, awaitable: Awaitable[Any]) -> Any:
        if self._loop.is_running():  # A listener is calling back. It cannot wait, so we do, later.
            self._deferred.append(asyncio.ensure_future(awaitable))
            return None
        done = self._loop.create_future()
        self._jobs.put_nowait((awaitable, done))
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
            try:
                done.set_result((await awaitable, None))
            except BaseException as error:
                done.set_result((None, error))
