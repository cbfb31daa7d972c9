"""Flow engines that break `gate.keeps_work`."""

from dataclasses import replace

from .bases import OneEntryForEachStep
from .engine import Engine


class CrossingStepIsDropped(Engine):
    """Writes no `step.completed` for the step that crossed."""

    breaks = "gate.keeps_work"
    also = ("journal.order", "spend.tokens", "spend.retries")
    shows_in_journal = True

    def note_completion(self, attempt, spend):
        if not self.exceeded():
            super().note_completion(attempt, spend)


class CrossingStepIsMarkedFailed(Engine):
    """Gives the step that crossed the status `failed`, although it succeeded."""

    breaks = "gate.keeps_work"

    def completion_fields(self, attempt, spend):
        fields = super().completion_fields(attempt, spend)
        return fields | {"status": "failed"} if self.exceeded() else fields


class CrossingStepsTimeIsCapped(Engine):
    """Writes only the part of the crossing step's wallclock that fitted in the limit."""

    breaks = "gate.keeps_work"
    also = ("spend.wallclock", "gate.refusal")
    shows_in_journal = True

    def note_completion(self, attempt, spend):
        if self.limit.wallclock_ms is not None and self.passed("wallclock_ms"):
            over_ms = self.used("wallclock_ms") - self.limit.wallclock_ms
            spend = replace(spend, wallclock_ms=spend.wallclock_ms - over_ms)
        super().note_completion(attempt, spend)


class SummedEntryIsLostWithARefusedRetry(OneEntryForEachStep):
    """Writes one entry for each step, but none when the gate stops the step between attempts."""

    breaks = "gate.keeps_work"
    also = ("spend.retries", "journal.order")

    def write_held(self, reason):
        if reason != "budget_exceeded":
            super().write_held(reason)
