"""Flow engines that break `spend.retries`."""

from dataclasses import replace

from ..meter import Spend
from .engine import Engine


class FailedAttemptIsFree(Engine):
    """Records no tokens and no dollars for a failed attempt."""

    breaks = "spend.retries"
    also = ("window.day",)

    def count_tokens(self, attempt):
        return super().count_tokens(attempt) if attempt.ok else (0, 0)


class RetriedAttemptIsNotCounted(Engine):
    """Journals an attempt that will be retried, but leaves it out of the totals."""

    breaks = "spend.retries"
    also = ("gate.before_retry", "window.day", "gate.exceeded")
    shows_in_journal = True

    def settle(self, attempt, spend):
        if attempt.ok or attempt.number > self.retries(attempt.step):
            super().settle(attempt, spend)


class SecondRetryResetsTheRun(Engine):
    """Starts the run's totals again from zero at a step's second retry."""

    breaks = "spend.retries"
    also = ("gate.exceeded",)
    shows_in_journal = True

    def settle(self, attempt, spend):
        if attempt.number == 3:
            self.run_total = Spend()
        super().settle(attempt, spend)


class FailedAttemptsTimeIsNotCounted(Engine):
    """Leaves a failed attempt's wallclock out of the totals."""

    breaks = "spend.retries"
    also = ("gate.dimensions", "gate.refusal", "gate.exceeded")
    shows_in_journal = True

    def settle(self, attempt, spend):
        super().settle(attempt, spend if attempt.ok else replace(spend, wallclock_ms=0))


class RetryReusesTheFirstUsage(Engine):
    """Gives every retry the token counts of the step's first attempt."""

    breaks = "spend.retries"
    also = ("spend.tokens",)

    def count_tokens(self, attempt):
        if attempt.number == 1:
            self.first_usage = super().count_tokens(attempt)
        return self.first_usage


class RetrysPromptIsTakenAsPaidFor(Engine):
    """Counts no input for an agent's retry whose prompt is as long as the failed attempt's."""

    breaks = "spend.retries"
    also = ("spend.tokens",)
    last_input = None

    def count_tokens(self, attempt):
        repeated = attempt.number > 1 and attempt.tokens_input == self.last_input
        self.last_input = attempt.tokens_input
        if repeated and attempt.step["type"] == "agent":
            return 0, attempt.tokens_output
        return super().count_tokens(attempt)


class RetryOverwritesItsStoredRow(Engine):
    """Stores one row for each step of a run, so later runs that day miss a retried attempt."""

    breaks = "spend.retries"
    also = ("window.day", "window.durable", "gate.exceeded")

    def settle(self, attempt, spend):
        if attempt.number > 1:
            kept = self.load()[:-1]
            self.ledger_path().write_text("".join(row.to_line() for row in kept), encoding="utf-8")
        super().settle(attempt, spend)


class FailedOutputIsNotBilled(Engine):
    """Records a failed attempt's output tokens, but prices only its input."""

    breaks = "spend.retries"
    also = ("spend.dollars",)

    def attempt_cost(self, attempt, tokens_input, tokens_output):
        return super().attempt_cost(attempt, tokens_input, tokens_output if attempt.ok else 0)


class FatalAttemptAfterRetriesIsNotStored(Engine):
    """When a step runs out of retries, its last attempt is journaled but left out of the day."""

    breaks = "spend.retries"
    also = ("window.day", "window.day_admission", "window.durable", "gate.exceeded")

    def settle(self, attempt, spend):
        self.fatal = not attempt.ok and 1 < attempt.number == self.retries(attempt.step) + 1
        super().settle(attempt, spend)

    def store(self, charge):
        if not self.fatal:
            super().store(charge)


class SilentFailureIsUnbilled(Engine):
    """Takes a failed attempt with no output for one that never arrived, and drops its input."""

    breaks = "spend.retries"
    also = ("spend.tokens",)

    def count_tokens(self, attempt):
        if not attempt.ok and not attempt.tokens_output:
            return 0, 0
        return super().count_tokens(attempt)
