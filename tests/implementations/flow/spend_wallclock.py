"""Flow engines that break `spend.wallclock`."""

from dataclasses import replace
from datetime import timedelta

from ..meter import DAY_MS
from .bases import OneEntryForEachStep
from .engine import Engine


class WallclockInLocalTime(Engine):
    """Subtracts local times, so a step across a clock change is an hour out."""

    breaks = "spend.wallclock"

    def duration_ms(self, attempt):
        start, end = map(self.local_time, (attempt.started_ms, attempt.ended_ms))
        shift_ms = (end.utcoffset() - start.utcoffset()) // timedelta(milliseconds=1)
        return max(super().duration_ms(attempt) + shift_ms, 0)


class WallclockInWholeSeconds(Engine):
    """Drops the milliseconds from a model step's duration."""

    breaks = "spend.wallclock"

    def duration_ms(self, attempt):
        duration_ms = super().duration_ms(attempt)
        return duration_ms // 1000 * 1000 if attempt.model else duration_ms


class RetryTimedFromFirstAttempt(Engine):
    """Times a retry from the start of the step's first attempt."""

    breaks = "spend.wallclock"
    also = ("spend.retries",)

    def duration_ms(self, attempt):
        if attempt.number == 1:
            self.step_started_ms = attempt.started_ms
        return attempt.ended_ms - self.step_started_ms


class DurationDropsWholeDays(Engine):
    """Builds a duration from a timedelta's seconds and microseconds, without its days."""

    breaks = "spend.wallclock"

    def duration_ms(self, attempt):
        return super().duration_ms(attempt) % DAY_MS


class StepTimedFromMidnight(Engine):
    """Restarts the stopwatch with the day, so a step that spans midnight loses its first part."""

    breaks = "spend.wallclock"

    def duration_ms(self, attempt):
        midnight = self.local_time(attempt.ended_ms).replace(hour=0, minute=0, second=0, fold=0)
        return attempt.ended_ms - max(attempt.started_ms, int(midnight.timestamp()) * 1000)


class DurationGoesThroughFloatSeconds(Engine):
    """Truncates total_seconds() * 1000, so a step of 1,001 ms is recorded as 1,000."""

    breaks = "spend.wallclock"
    also = ("spend.deterministic", "gate.equality")

    def duration_ms(self, attempt):
        return int(timedelta(milliseconds=super().duration_ms(attempt)).total_seconds() * 1000)


class InstantStepTakesAMillisecond(Engine):
    """Records at least 1 ms for every attempt, to keep a rate from dividing by zero."""

    breaks = "spend.wallclock"
    also = ("spend.deterministic", "gate.zero")

    def duration_ms(self, attempt):
        return max(super().duration_ms(attempt), 1)


class SummedEntryHasTheLastAttemptsTime(OneEntryForEachStep):
    """Sums the attempts' tokens and dollars into one entry, but gives the last one's time."""

    breaks = "spend.wallclock"
    also = ("spend.retries",)

    def held_spend(self):
        return replace(super().held_spend(), wallclock_ms=self.held[-1][1].wallclock_ms)


class DurationSubtractsLocalTimes(Engine):
    """Subtracts local clock readings, so a step is an hour out when the clocks change."""

    breaks = "spend.wallclock"
    also = ("spend.deterministic", "gate.dimensions", "gate.under", "gate.exceeded")

    def duration_ms(self, attempt):
        start, end = (self.local_time(at_ms) for at_ms in (attempt.started_ms, attempt.ended_ms))
        shift_ms = (end.utcoffset() - start.utcoffset()) // timedelta(milliseconds=1)
        return max(super().duration_ms(attempt) + shift_ms, 0)
