"""Flow engines that are right, behind each shape of adapter that is allowed."""

import asyncio
import contextlib
import contextvars
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from .engine import Engine


class NeverProbes(Engine):
    """Does not check that a model is reachable."""

    legal = True

    def probe_models(self):
        pass


class OnlyRunFlow:
    """Has `run_flow` and no other member."""

    legal = True

    def run_flow(self, flow, world):
        return Engine().run_flow(flow, world)


class AsyncEngine(Engine):
    """Every member of the adapter is a coroutine function."""

    legal = True

    async def run_flow(self, flow, world):
        await asyncio.sleep(0)
        return super().run_flow(flow, world)

    async def read_usage(self, cli, text):
        return super().read_usage(cli, text)

    async def total_spend(self, entries):
        return super().total_spend(entries)


class EngineWithItsOwnLoop(Engine):
    """A plain `run_flow` that calls `asyncio.run`, which needs no loop to be running."""

    legal = True

    def run_flow(self, flow, world):
        return asyncio.run(AsyncEngine().run_flow(flow, world))


class EngineWithALifetime(Engine):
    """Can store a charge only inside `lifetime`, which holds the ledger open."""

    legal = True

    @contextmanager
    def lifetime(self, world):
        path = world.state_dir / "charges.jsonl"
        with path.open("a", buffering=1, encoding="utf-8") as self.ledger:
            yield

    def store(self, charge):
        self.ledger.write(charge.to_line())


class LifetimeInOneTask(Engine):
    """Has an async lifetime that must be left in the context in which it was entered."""

    legal = True
    current = contextvars.ContextVar("world")

    @contextlib.asynccontextmanager
    async def lifetime(self, world):
        token = self.current.set(world)
        yield
        self.current.reset(token)


class ProbesBeforeEachAttempt(Engine):
    """Probes a model before each attempt that uses it, not once at the start."""

    legal = True

    def probe_models(self):
        pass

    def run_attempt(self, step, number):
        if model := self.model_of(step):
            self.world.probe(model)
        return super().run_attempt(step, number)


class EachAttemptOnItsOwnThread(Engine):
    """Does every attempt on a new worker thread, and waits for it."""

    legal = True

    def perform(self, step, number):
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(super().perform, step, number).result()
