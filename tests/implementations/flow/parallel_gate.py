"""Engines that start a step on some branch after spend above the limit is booked."""

from ..meter import Spend
from .parallel import ParallelEngine


class GivesEachBranchItsOwnTotal(ParallelEngine):
    """A step is gated on what it and its ancestors spent, without the other branches."""

    breaks = "parallel.gate"
    also = ("gate.exceeded", "gate.before_retry")

    def plan(self):
        super().plan()
        self.booked = []

    def collect(self, attempt):
        self.booked.append((attempt.step["id"], self.measure(attempt)))
        super().collect(attempt)

    def lineage(self, step_id):
        found, unvisited = set(), {step_id}
        while unvisited:
            found |= unvisited
            unvisited = {need for name in unvisited for need in self.needs[name]} - found
        return found

    def refuses(self, step, number):
        if not self.is_graph():
            return super().refuses(step, number)
        lineage = self.lineage(step["id"])
        elsewhere = sum((spend for name, spend in self.booked if name not in lineage), Spend())
        seen = self.totals() + -elsewhere
        return any(getattr(seen, name) > self.allowed(name) for name in self.dimensions())


class LosesUpdatesToTheTotal(ParallelEngine):
    """Reads the run's total as an attempt starts, and writes it back with the spend at its end."""

    breaks = "parallel.gate"
    also = ("parallel.counted", "gate.exceeded", "gate.refusal", "gate.before_retry")

    def plan(self):
        super().plan()
        self.read_at_start = {}

    def start(self, step, number):
        self.read_at_start[step["id"]] = self.run_total
        super().start(step, number)

    def collect(self, attempt):
        self.run_total = self.read_at_start[attempt.step["id"]]
        super().collect(attempt)


class AsksTheGateWhenQueueing(ParallelEngine):
    """A step that queued for one of two workers within the limit starts, whatever came since."""

    breaks = "parallel.gate"
    also = ("gate.exceeded",)
    width = 2
    queued = frozenset()

    def start_ready(self):
        if not self.exceeded():
            self.queued |= {step["id"] for step in self.ready()}
        super().start_ready()

    def ready(self):
        return sorted(super().ready(), key=lambda step: step["id"] not in self.queued)

    def refuses(self, step, number):
        admitted = number == 1 and step["id"] in self.queued
        return not admitted and super().refuses(step, number)


class StartsAJoinWithoutAsking(ParallelEngine):
    """A step that needs several others is started by a barrier, which never asks the gate."""

    breaks = "parallel.gate"
    also = ("gate.exceeded",)

    def refuses(self, step, number):
        is_join = number == 1 and len(step.get("needs", ())) > 1
        return not is_join and super().refuses(step, number)


class AsksTheGateOnlyWhenIdle(ParallelEngine):
    """Takes the total as unsettled while a sibling is in flight, and lets new steps start."""

    breaks = "parallel.gate"
    also = ("gate.exceeded",)

    def refuses(self, step, number):
        unsettled = self.is_graph() and number == 1 and self.running
        return not unsettled and super().refuses(step, number)


class AdmittedOnJoiningTheQueue(ParallelEngine):
    """Has two workers. A step passes the gate when it becomes ready, not when it gets one."""

    breaks = "parallel.gate"
    also = ("gate.exceeded",)
    width = 2

    def plan(self):
        super().plan()
        self.admitted = set()

    def start_ready(self):
        if not self.exceeded():
            self.admitted.update(step["id"] for step in self.ready())
        super().start_ready()

    def refuses(self, step, number):
        if self.is_graph() and number == 1 and step["id"] in self.admitted:
            return False
        return super().refuses(step, number)
