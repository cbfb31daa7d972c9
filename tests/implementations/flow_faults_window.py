"""Engines that add spend up over the wrong runs, flows or hours."""

from datetime import timedelta

from .engine import Engine
from .meter import DAY_MS, Spend, volatile_path


class RunLimitCarriesOver(Engine):
    """Starts a run from what the flow's earlier runs spent."""

    breaks = "window.run"
    also = ("header.object",)
    shows_in_journal = True

    def begin(self):
        super().begin()
        self.run_total = sum((old.spend for old in self.load() if self.counts(old)), Spend())


class DayLimitIsPerRun(Engine):
    """Forgets earlier runs under a day limit."""

    breaks = "window.day"
    also = ("window.day_admission", "window.local_midnight", "window.durable", "header.shorthand")
    shows_in_journal = True

    def load(self):
        return []


class RefundedOutcome(Engine):
    """The base of the faults that take a run's spend off the day when it ends a certain way."""

    refunded = None

    def finish(self, reason):
        super().finish(reason)
        if reason == self.refunded:
            self.book(-self.run_total)


class FailedRunIsRefunded(RefundedOutcome):
    """Leaves a run that ended in `step_failed` out of the day."""

    breaks = "window.day"
    also = ("spend.retries", "window.day_admission")
    shows_in_journal = True
    refunded = "step_failed"


class RefusedRunIsRefunded(RefundedOutcome):
    """Leaves a run that ended in `budget_exceeded` out of the day."""

    breaks = "window.day"
    also = ("window.day_admission",)
    shows_in_journal = True
    refunded = "budget_exceeded"


class FirstStepIsAlwaysAdmitted(Engine):
    """Runs one step of each new run on a day that is already exceeded."""

    breaks = "window.day_admission"
    shows_in_journal = True

    def refuses(self, step, number):
        is_first = step is self.flow["steps"][0] and number == 1
        return not is_first and self.exceeded()


class DayInUtc(Engine):
    """Starts the day at midnight UTC."""

    breaks = "window.local_midnight"
    also = ("window.mid_run",)
    shows_in_journal = True

    def day_of(self, at_ms):
        return at_ms // DAY_MS


class DayInUtcEastOfGreenwich(Engine):
    """Starts the day at midnight UTC, in zones ahead of UTC only."""

    breaks = "window.local_midnight"
    also = ("window.mid_run",)
    shows_in_journal = True

    def day_of(self, at_ms):
        local = self.local_time(at_ms)
        return (local - max(local.utcoffset(), timedelta())).date()


class OffsetInWholeHours(Engine):
    """Drops the minutes of a zone's offset, so midnight in India is half an hour late."""

    breaks = "window.local_midnight"
    also = ("window.mid_run",)
    shows_in_journal = True

    def day_of(self, at_ms):
        local = self.local_time(at_ms)
        return (local - local.utcoffset() % timedelta(hours=1)).date()


class DayIsTheLast24Hours(Engine):
    """Adds up the last 24 hours."""

    breaks = "window.local_midnight"
    also = ("window.mid_run",)
    shows_in_journal = True

    def day_total(self):
        since_ms = self.now_ms() - DAY_MS
        return sum((charge.spend for charge in self.charges if charge.at_ms > since_ms), Spend())


class ShortDayLasts24Hours(Engine):
    """Lets a 23-hour day run on for an hour after midnight."""

    breaks = "window.local_midnight"
    also = ("window.mid_run",)
    shows_in_journal = True

    def day_of(self, at_ms):
        today, day_ago = super().day_of(at_ms), super().day_of(at_ms - DAY_MS)
        return min(today, day_ago + timedelta(days=1))


class LongDayLasts24Hours(Engine):
    """Ends a 25-hour day an hour before midnight."""

    breaks = "window.local_midnight"
    shows_in_journal = True

    def day_of(self, at_ms):
        today, day_ago = super().day_of(at_ms), super().day_of(at_ms - DAY_MS)
        return max(today, day_ago + timedelta(days=1))


class DayIsTheDayOfTheMonth(Engine):
    """Keys the day by its number alone, so the same date a month later is already spent."""

    breaks = "window.local_midnight"
    also = ("window.day",)
    shows_in_journal = True

    def day_of(self, at_ms):
        return super().day_of(at_ms).day


class RunKeepsItsFirstDay(Engine):
    """Gates a run that passes midnight on the old day's total plus all that it has spent."""

    breaks = "window.mid_run"
    shows_in_journal = True

    def begin(self):
        super().begin()
        self.opening_total = super().day_total()

    def day_total(self):
        return self.opening_total + self.run_total


class FlowsShareTheDay(Engine):
    """Counts every flow's spend against each flow."""

    breaks = "window.per_flow"
    shows_in_journal = True

    def counts(self, charge):
        return True


class FlowNameMatchedByPrefix(Engine):
    """Counts another flow's spend when one name starts with the other."""

    breaks = "window.per_flow"
    shows_in_journal = True

    def counts(self, charge):
        return charge.flow.startswith(self.flow_name) or self.flow_name.startswith(charge.flow)


class DayLostOnRestart(Engine):
    """Keeps the day's total only for the life of the process."""

    breaks = "window.durable"
    shows_in_journal = True

    def ledger_path(self):
        return volatile_path(self.world)


class StoresAtTheEndOfTheRun(Engine):
    """Stores a run's spend when it ends, so a kill loses it."""

    breaks = "window.durable"
    unsaved = ()

    def store(self, charge):
        self.unsaved += (charge,)

    def finish(self, reason):
        for charge in self.unsaved:
            super().store(charge)
        super().finish(reason)


class CountedTwiceAfterRestart(Engine):
    """After a restart, adds the replayed charges to a stored total that already has them."""

    breaks = "window.durable"
    also = ("window.day",)
    shows_in_journal = True

    def load(self):
        charges, life = super().load(), volatile_path(self.world)
        if not life.exists():
            life.write_text(str(len(charges)))
        return charges + charges[: int(life.read_text())]
