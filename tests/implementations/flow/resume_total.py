"""Engines that count the spend from before a kill or a pause never, twice or on another day."""

from dataclasses import replace

from .resumable import PausingEngine, ResumableEngine

TOO_LITTLE = ("gate.exceeded", "gate.refusal")
TOO_MUCH = ("gate.under", "gate.equality", "gate.refusal")


class SavesTheTotalOnlyWhenParking(PausingEngine):
    """The run's total is checkpointed at a wait, so a kill loses all that was spent since."""

    breaks = "resume.total"
    also = TOO_LITTLE

    def records_to_replay(self):
        types = [record["entry"]["type"] for record in self.records]
        parked = [index for index, name in enumerate(types) if name == "run.suspended"]
        return self.records[: max(parked, default=0)]


class RemembersOnlyTheLastLeg(PausingEngine):
    """Restores what was spent since the last resume, so a second resume loses the first leg."""

    breaks = "resume.total"
    also = TOO_LITTLE

    def records_to_replay(self):
        types = [record["entry"]["type"] for record in self.records]
        resumed = [index for index, name in enumerate(types) if name == "run.resumed"]
        return self.records[max(resumed, default=0) :]


class ReplaysOnlySuccessfulAttempts(ResumableEngine):
    """Rebuilds the run's total from the steps' results, which leaves failed attempts out."""

    breaks = "resume.total"
    also = ("spend.retries", *TOO_LITTLE)

    def records_to_replay(self):
        return [record for record in self.records if record["entry"].get("status") == "success"]


class RestartsTheWallclockTotal(PausingEngine):
    """Restores dollars and tokens, but starts the time used from zero."""

    breaks = "resume.total"
    also = ("gate.dimensions", *TOO_LITTLE)

    def restore_totals(self):
        super().restore_totals()
        self.run_total = replace(self.run_total, wallclock_ms=0)


class ReplaysTheJournalOverACheckpoint(PausingEngine):
    """Loads the run's saved total, and then adds every entry of the journal to it."""

    breaks = "resume.total"
    also = TOO_MUCH

    def restore_totals(self):
        super().restore_totals()
        for fields in self.spends_in(self.journal):
            self.run_total += self.read_spend(fields)


class ReplaysIntoTheDayAgain(PausingEngine):
    """Replaying the run adds its charges to a day's total that already holds them."""

    breaks = "resume.total"
    also = ("window.day", *TOO_MUCH)

    def restore_totals(self):
        super().restore_totals()
        for charge in self.charges_in(self.records):
            self.remember(charge)


class MovesEarlierSpendToTheDayOfTheResume(PausingEngine):
    """Replayed charges are stamped with the present time, so yesterday's count against today."""

    breaks = "resume.total"
    also = ("window.day", "window.local_midnight", "window.mid_run", *TOO_MUCH)

    def restore_totals(self):
        super().restore_totals()
        for charge in self.charges_in(self.records):
            self.remember(replace(charge, spend=-charge.spend))
            self.remember(replace(charge, at_ms=self.now_ms()))


class RebuildsTheDayFromItsOwnRun(PausingEngine):
    """After a resume, the day's total lacks what the flow's other runs had spent."""

    breaks = "resume.total"
    also = ("window.day", "window.durable", *TOO_LITTLE)

    def restore_totals(self):
        super().restore_totals()
        self.day_totals.clear()
        for charge in self.charges_in(self.records):
            self.remember(charge)


class ReplayKeepsEachStepsLastCharge(PausingEngine):
    """Rebuilds the run's total from a dict keyed by step, so a retry hides the attempt before."""

    breaks = "resume.total"
    also = ("spend.retries",)

    def records_to_replay(self):
        by_step = {record["entry"]["id"]: record for record in self.records if "charge" in record}
        return list(by_step.values())


class ReplayIsStampedWithToday(PausingEngine):
    """A run that is resumed after midnight brings its earlier spend into the new day."""

    breaks = "resume.total"
    also = ("window.mid_run", "window.local_midnight")

    def restore_totals(self):
        super().restore_totals()
        now_ms = self.now_ms()
        for charge in self.charges_in(self.records):
            if self.day_of(charge.at_ms) != self.day_of(now_ms):
                self.remember(replace(charge, at_ms=now_ms))
