"""A correct engine that runs ready steps together."""

import math
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue

from .engine import Engine


class ParallelEngine(Engine):
    """Workers only perform. One thread gates, books and writes, so nothing needs a lock."""

    features = {"parallel"}
    width = math.inf

    def begin(self):
        self.done, self.failures = set(), Counter()
        super().begin()

    def is_graph(self):
        return any("needs" in step for step in self.flow["steps"])

    def run_steps(self):
        if not self.is_graph():
            return super().run_steps()
        self.plan()
        with ThreadPoolExecutor(len(self.flow["steps"])) as self.pool:
            self.start_ready()
            while self.running:
                for attempt in self.next_ended():
                    del self.running[attempt.step["id"]]
                    self.collect(attempt)
                self.start_ready()
        return self.outcome()

    # The graph

    def plan(self):
        self.needs, before = {}, []
        for step in self.flow["steps"]:
            self.needs[step["id"]] = self.needs_of(step, before)
            before = [step["id"]]
        self.running, self.ended = {}, SimpleQueue()
        self.reason = "step_failed" if any(map(self.has_failed, self.flow["steps"])) else None

    def needs_of(self, step, before):
        return step.get("needs", before)

    def has_failed(self, step):
        return self.failures[step["id"]] > self.retries(step)

    def needs_met(self, step):
        return self.done.issuperset(self.needs[step["id"]])

    def ready(self):
        taken = self.done | self.running.keys()
        return [s for s in self.flow["steps"] if s["id"] not in taken and self.needs_met(s)]

    # Starting

    def start_ready(self):
        for step in self.ready():
            if self.reason or len(self.running) >= self.width:
                return
            if step["type"] == "wait":
                continue
            number = self.failures[step["id"]] + 1
            if self.refuses(step, number):
                self.refuse()
            else:
                self.start(step, number)

    def refuse(self):
        # Taken now, since the attempts in flight may run on into a new day.
        self.reason, self.first_refusal = "budget_exceeded", super().refusal()

    def start(self, step, number):
        self.note_spawn(step, number)
        self.running[step["id"]] = future = self.pool.submit(self.perform, step, number)
        future.add_done_callback(self.ended.put)

    # Ending

    def next_ended(self):
        return [self.ended.get().result()]

    def collect(self, attempt):
        spend = self.measure(attempt)
        self.settle(attempt, spend)
        self.note_completion(attempt, spend)
        self.advance(attempt)

    def advance(self, attempt):
        if attempt.ok:
            self.done.add(attempt.step["id"])
            return
        self.failures[attempt.step["id"]] += 1
        if self.has_failed(attempt.step):
            self.reason = self.reason or "step_failed"

    def outcome(self):
        if self.reason:
            return self.reason
        # Only a wait can be left, and it parks the run now that nothing is in flight.
        if waits := self.ready():
            return self.run_step(waits[0])
        # A run above its limit may succeed only if the step that crossed was its last.
        crossed_early = self.exceeded() and self.crossing_step != self.journal[-1].get("id")
        return "budget_exceeded" if crossed_early else "success"

    def refusal(self):
        return getattr(self, "first_refusal", None) or super().refusal()
