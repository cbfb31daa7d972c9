"""Engines that take time spent dead or parked for wallclock spend."""

from dataclasses import replace

from ..meter import Spend
from .resumable import JournalsItsWaits, PausingEngine, ResumableEngine


class MeasuresFromTheStartOfTheRun(PausingEngine):
    """The entries are right, but the gate goes by the time since `run.started`."""

    breaks = "resume.idle"

    def restore_totals(self):
        super().restore_totals()
        elapsed_ms = self.now_ms() - self.journal[0]["at_ms"]
        self.run_total = replace(self.run_total, wallclock_ms=elapsed_ms)


class BooksAWaitLikeAnyOtherStep(JournalsItsWaits):
    """A wait's entry has the time from its spawn to its completion."""

    breaks = "resume.idle"

    def wait_spend(self, spawn):
        return Spend(wallclock_ms=self.now_ms() - spawn["at_ms"])


class TimesAnAttemptFromBeforeTheKill(ResumableEngine):
    """The attempt that is made again keeps its stored start time, and so includes the outage."""

    breaks = "resume.idle"
    stored_starts = None

    def recover(self):
        self.stored_starts = {spawn["id"]: spawn["at_ms"] for spawn in self.interrupted()}

    def duration_ms(self, attempt):
        starts = self.stored_starts or {}
        return attempt.ended_ms - starts.pop(attempt.step["id"], attempt.started_ms)
