"""Correct engines that go on after a kill, and after a pause."""

import copy
import json
from collections import Counter

from ..meter import Charge, Limit, Spend
from .engine import Attempt, Engine


class ResumableEngine(Engine):
    """Keeps one log, where a charge shares a line with its entry, so no kill can part the two."""

    unsaved = None

    def begin(self):
        self.done, self.failures = set(), Counter()
        super().begin()

    def resume_flow(self, flow, world):
        return copy.copy(self).resume(flow, world)

    def resume(self, flow, world):
        self.flow, self.world = flow, world
        self.limit, self.crossing_step = Limit(), None
        if refusals := self.preflight():
            return {"refusals": refusals, "journal": []}
        self.find_run()
        self.open_books(world, flow["name"], self.limit)
        self.restore_totals()
        self.restore_crossing()
        self.recover()
        self.done, self.failures = self.steps_done(), self.failures_so_far()
        self.write("run.resumed")
        self.finish(self.run_steps())
        return {"refusals": [], "journal": self.journal}

    # The log

    def log_path(self):
        return self.world.state_dir / "log.jsonl"

    def save(self, **fields):
        record = {"flow": self.flow["name"], "run": self.run_id, **fields}
        with self.log_path().open("ab", buffering=0) as log:
            log.write(json.dumps(record).encode() + b"\n")

    def read_log(self):
        path = self.log_path()
        lines = path.read_bytes().splitlines() if path.exists() else []
        return [record for record in map(json.loads, lines) if record["flow"] == self.flow["name"]]

    def charges_in(self, records):
        return [Charge.from_line(record["charge"]) for record in records if "charge" in record]

    def load(self):
        return self.charges_in(self.read_log())

    def store(self, charge):
        self.unsaved = charge

    def write(self, entry_type, **fields):
        super().write(entry_type, **fields)
        booked = {}
        if self.unsaved:
            booked = {"charge": self.unsaved.to_line(), "crossing": self.crossing_step}
        self.unsaved = None
        self.save(entry=self.journal[-1], **booked)

    # Picking a run up

    def find_run(self):
        log = self.read_log()
        entries = [record["entry"] for record in log if "entry" in record]
        ended = {entry["run_id"] for entry in entries if entry["type"] == "run.completed"}
        started = [entry["run_id"] for entry in entries if entry["type"] == "run.started"]
        self.run_id = [run_id for run_id in started if run_id not in ended][-1]
        self.records = [record for record in log if record["run"] == self.run_id]
        self.journal = [entry for entry in entries if entry["run_id"] == self.run_id]

    def records_to_replay(self):
        return self.records

    def restore_totals(self):
        # The day's totals came with the books.
        charges = self.charges_in(self.records_to_replay())
        self.run_total = sum((charge.spend for charge in charges), Spend())

    def restore_crossing(self):
        today = self.day_of(self.now_ms())
        for record in self.records:
            if "charge" in record and self.crossing_step != record["crossing"]:
                day = self.day_of(Charge.from_line(record["charge"]).at_ms)
                if self.limit.window == "run" or day == today:
                    self.crossing_step = record["crossing"]

    def recover(self):
        """An attempt that the kill cut off gets no entry, and is made again."""

    def entries(self, entry_type):
        return [entry for entry in self.journal if entry["type"] == entry_type]

    def interrupted(self):
        """The `step.spawned` of each attempt that never completed."""
        latest = {entry["id"]: entry for entry in self.journal if entry["type"].startswith("step.")}
        return [entry for entry in latest.values() if entry["type"] == "step.spawned"]

    def step_named(self, step_id):
        return next(step for step in self.flow["steps"] if step["id"] == step_id)

    def close(self, spawn, spend, ok):
        """Books and completes an attempt that an earlier life of the engine started."""
        step = self.step_named(spawn["id"])
        times = spawn["at_ms"], self.now_ms()
        attempt = Attempt(step, spawn["attempt"], self.model_of(step), ok, 0, 0, *times)
        self.settle(attempt, spend)
        self.note_completion(attempt, spend)

    def steps_done(self):
        return {e["id"] for e in self.entries("step.completed") if e["status"] == "success"}

    def failures_so_far(self):
        return Counter(e["id"] for e in self.entries("step.completed") if e["status"] == "failed")

    def run_step(self, step):
        if step["id"] in self.done:
            return None
        for number in range(self.failures[step["id"]] + 1, self.retries(step) + 2):
            if self.refuses(step, number):
                return "budget_exceeded"
            if self.run_attempt(step, number):
                return None
        return "step_failed"


class PausingEngine(ResumableEngine):
    features = {"pause"}

    def model_of(self, step):
        return None if step["type"] == "wait" else super().model_of(step)

    def run_step(self, step):
        if step["type"] != "wait" or step["id"] in self.done:
            return super().run_step(step)
        if self.refuses(step, 1):
            return "budget_exceeded"
        self.park(step)
        return "parked"

    def park(self, step):
        self.write("run.suspended", wait=step["id"])

    def waits_passed(self):
        return {entry["wait"] for entry in self.entries("run.suspended")}

    def steps_done(self):
        return super().steps_done() | self.waits_passed()

    def finish(self, reason):
        if reason != "parked":
            super().finish(reason)


class JournalsItsWaits(PausingEngine):
    """A wait is spawned as the run parks, and completed as it resumes."""

    def park(self, step):
        self.note_spawn(step, 1)
        super().park(step)

    def recover(self):
        for spawn in self.interrupted():
            if spawn["id"] in self.waits_passed():
                self.close(spawn, self.wait_spend(spawn), ok=True)

    def wait_spend(self, spawn):
        return Spend()
