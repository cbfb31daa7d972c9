"""Right engines that schedule, book and refuse parallel steps in different ways."""

import asyncio
import copy
from dataclasses import replace

from ..meter import Limit
from .parallel import ParallelEngine


class RunsEveryReadyStep(ParallelEngine):
    """The base: a thread for each ready step, booked in the order in which they end."""

    legal = True


class HasTwoWorkersAndReportsAFailureFirst(ParallelEngine):
    """A small pool, where a failure beside a crossing always gives `step_failed`."""

    legal = True
    width = 2

    def outcome(self):
        failed = any(map(self.has_failed, self.flow["steps"]))
        return "step_failed" if failed else super().outcome()


class RunsOneStepAtATimeFromTheEnd(ParallelEngine):
    """Runs nothing together, and picks the last ready step of the list."""

    legal = True
    width = 1

    def ready(self):
        return super().ready()[::-1]


class BooksInTheOrderOfStarting(ParallelEngine):
    """Awaits the oldest attempt in flight, whichever ends first."""

    legal = True

    def next_ended(self):
        return [next(iter(self.running.values())).result()]


class RefusesWithTheTotalsAtTheCrossing(ParallelEngine):
    """The refusal leaves later attempts out, and names a sibling that was then in flight."""

    legal = True
    at_crossing = None

    def collect(self, attempt):
        was_within = not self.exceeded()
        super().collect(attempt)
        if was_within and self.exceeded():
            self.at_crossing = {
                "totals": self.spend_fields(self.totals()),
                "step": next(iter(self.running), attempt.step["id"]),
            }

    def refusal(self):
        return super().refusal() | (self.at_crossing or {})


class RefusesWithTheTotalsAtTheEnd(ParallelEngine):
    """Any run that ends above the limit is refused, failed or not, with every attempt counted."""

    legal = True

    def outcome(self):
        if self.exceeded():
            self.refuse()
        return super().outcome()


class CountsOverlappingTimeOnce(ParallelEngine):
    """Its wallclock total is the time in which any attempt was running."""

    legal = True
    spans = ()

    def settle(self, attempt, spend):
        if self.is_graph():
            before = self.busy_ms()
            self.spans = sorted([*self.spans, (attempt.started_ms, attempt.ended_ms)])
            spend = replace(spend, wallclock_ms=self.busy_ms() - before)
        super().settle(attempt, spend)

    def busy_ms(self):
        total = reached = 0
        for started_ms, ended_ms in self.spans:
            total += max(0, ended_ms - max(started_ms, reached))
            reached = max(reached, ended_ms)
        return total


class RunsOnAsyncio(ParallelEngine):
    """An async adapter: each attempt is a task, which performs in a thread and books itself."""

    legal = True

    async def run_flow(self, flow, world):
        return await copy.copy(self).run_async(flow, world)

    async def run_async(self, flow, world):
        self.flow, self.world = flow, world
        self.limit, self.journal, self.crossing_step = Limit(), [], None
        self.run_id = self.new_run_id()
        refusals = self.preflight()
        if not refusals:
            self.probe_models()
            self.begin()
            self.finish(await self.run_tasks() if self.is_graph() else await self.run_in_order())
        return {"refusals": refusals, "journal": self.journal}

    async def run_in_order(self):
        return await asyncio.to_thread(self.run_steps)

    async def run_tasks(self):
        self.plan()
        self.start_ready()
        while self.running:
            await next(iter(self.running.values()))
        return self.outcome()

    def start(self, step, number):
        self.note_spawn(step, number)
        self.running[step["id"]] = asyncio.create_task(self.attempt(step, number))

    async def attempt(self, step, number):
        attempt = await asyncio.to_thread(self.perform, step, number)
        del self.running[step["id"]]
        self.collect(attempt)
        self.start_ready()


class ThreeWorkersFromTheBottomUp(ParallelEngine):
    """Starts ready steps last first, and notes the gate's answer before each."""

    legal = True
    width = 3

    def ready(self):
        return super().ready()[::-1]

    def refuses(self, step, number):
        refused = super().refuses(step, number)
        self.write("gate.asked", id=step["id"], open=not refused)
        return refused
