"""Engines that lose or mix up the spend of attempts that overlap."""

from dataclasses import replace

from ..meter import Spend
from .parallel import ParallelEngine


class DropsSiblingsAfterTheCrossing(ParallelEngine):
    """Cancels what is in flight at the crossing, so those attempts are never booked."""

    breaks = "parallel.counted"
    also = ("spend.tokens", "window.day")

    def collect(self, attempt):
        if not self.exceeded():
            super().collect(attempt)
        elif not self.reason:
            self.refuse()


class BooksNothingForSiblingsOfAFailure(ParallelEngine):
    """An attempt that ends after another step has failed the run gets an entry with no spend."""

    breaks = "parallel.counted"
    also = ("spend.tokens", "spend.dollars", "spend.wallclock", "window.day")

    def measure(self, attempt):
        cancelled = self.is_graph() and self.reason == "step_failed"
        return Spend() if cancelled else super().measure(attempt)


class MarksLateSiblingsAsFailed(ParallelEngine):
    """An attempt that succeeds after the crossing keeps its spend, but is written as failed."""

    breaks = "parallel.counted"

    def collect(self, attempt):
        self.late = self.exceeded()
        super().collect(attempt)

    def completion_fields(self, attempt, spend):
        fields = super().completion_fields(attempt, spend)
        return fields | {"status": "failed"} if self.is_graph() and self.late else fields


class ReadsUsageOffASharedCounter(ParallelEngine):
    """Books how far one token counter moved during the attempt, with its siblings' tokens."""

    breaks = "parallel.counted"
    also = ("spend.tokens", "spend.dollars", "gate.under", "gate.refusal")

    def plan(self):
        super().plan()
        self.counter, self.readings = Spend(), {}

    def start(self, step, number):
        self.readings[step["id"]] = self.counter
        super().start(step, number)

    def collect(self, attempt):
        self.counter += Spend(attempt.tokens_input, attempt.tokens_output)
        moved = self.counter + -self.readings[attempt.step["id"]]
        if attempt.model:
            attempt = replace(
                attempt, tokens_input=moved.tokens_input, tokens_output=moved.tokens_output
            )
        super().collect(attempt)


class ClosesTheLedgerAtAFailure(ParallelEngine):
    """An attempt that ends after the run has failed is in the journal, but not the day's total."""

    breaks = "parallel.counted"
    also = ("window.day", "window.durable", "window.day_admission")

    def store(self, charge):
        if not (self.is_graph() and self.reason == "step_failed"):
            super().store(charge)


class LateFailureCountsAsCancelled(ParallelEngine):
    """An attempt that fails when the run is already ending is written down with no tokens."""

    breaks = "parallel.counted"
    also = ("spend.retries", "spend.tokens")

    def count_tokens(self, attempt):
        if self.is_graph() and self.reason and not attempt.ok:
            return 0, 0
        return super().count_tokens(attempt)
