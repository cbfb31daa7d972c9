"""Flow engines that break `journal.order`."""

from .engine import Engine
from .parallel import ParallelEngine


class RefusedStepIsSpawned(Engine):
    """Writes `step.spawned` for the step that the gate refuses."""

    breaks = "journal.order"
    shows_in_journal = True

    def refuses(self, step, number):
        if self.exceeded():
            self.note_spawn(step, number)
        return self.exceeded()


class DeterministicStepIsNotSpawned(Engine):
    """Writes no `step.spawned` for a deterministic step."""

    breaks = "journal.order"
    shows_in_journal = True

    def note_spawn(self, step, number):
        if self.model_of(step):
            super().note_spawn(step, number)


class RefusalPrecedesTheCrossingStep(Engine):
    """Writes a refused run's `run.completed` before its last `step.completed`."""

    breaks = "journal.order"
    shows_in_journal = True

    def finish(self, reason):
        super().finish(reason)
        if reason == "budget_exceeded" and self.journal[-2]["type"] == "step.completed":
            self.journal.append(self.journal.pop(-2))


class RefusedRetryIsSpawned(Engine):
    """Writes a retry's `step.spawned` before it asks the gate."""

    breaks = "journal.order"
    shows_in_journal = True

    def refuses(self, step, number):
        if number > 1 and self.exceeded():
            self.note_spawn(step, number)
        return self.exceeded()


class InstantStepCompletesBeforeItSpawns(Engine):
    """Breaks a tie in time by the entry's type, which reverses a step that takes 0 ms."""

    breaks = "journal.order"
    shows_in_journal = True

    def note_completion(self, attempt, spend):
        super().note_completion(attempt, spend)
        self.journal[-2:] = sorted(self.journal[-2:], key=lambda e: (e["at_ms"], e["type"]))


class SpentRetriesLeaveTheRunOpen(Engine):
    """Writes no `run.completed` when a step fails after using up its retries."""

    breaks = "journal.order"

    def finish(self, reason):
        if reason != "step_failed" or self.journal[-1]["attempt"] == 1:
            super().finish(reason)


class StartsAJoinAfterAnyOneNeed(ParallelEngine):
    """Whichever of a step's needs ends first sets it off."""

    breaks = "journal.order"
    # On a busy machine the early step calls only once all its needs have ended, past the limit.
    also = ("parallel.gate", "gate.exceeded")

    def needs_met(self, step):
        needs = self.needs[step["id"]]
        return not needs or not self.done.isdisjoint(needs)


class WritesACompletionAfterWakingDependants(ParallelEngine):
    """Books an attempt and spawns the steps that need it, and only then writes its entry."""

    breaks = "journal.order"

    def collect(self, attempt):
        if not attempt.ok:
            super().collect(attempt)
            return
        spend = self.measure(attempt)
        self.settle(attempt, spend)
        self.advance(attempt)
        self.start_ready()
        self.note_completion(attempt, spend)


class SequenceNumbersSortAsText(Engine):
    """Returns entries in the order of their keys, which are padded to only two digits."""

    breaks = "journal.order"

    def finish(self, reason):
        super().finish(reason)
        stored = {f"{self.run_id}:{n:02}": entry for n, entry in enumerate(self.journal)}
        self.journal = [stored[key] for key in sorted(stored)]
