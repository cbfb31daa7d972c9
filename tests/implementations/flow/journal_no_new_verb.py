"""Flow engines that break `journal.no_new_verb`."""

from ..meter import Spend, volatile_path
from .engine import Engine


class WritesBudgetExceededEntry(Engine):
    """Announces a refusal in an entry of the type `budget.exceeded`."""

    breaks = "journal.no_new_verb"
    shows_in_journal = True

    def finish(self, reason):
        if reason == "budget_exceeded":
            self.write("budget.exceeded")
        super().finish(reason)


class WritesSpendEntryForFailures(Engine):
    """Follows a failed attempt with an entry of the type `step.spend`."""

    breaks = "journal.no_new_verb"
    shows_in_journal = True

    def note_completion(self, attempt, spend):
        super().note_completion(attempt, spend)
        if not attempt.ok:
            self.write("step.spend", id=attempt.step["id"])


class AnnouncesTheNewDay(Engine):
    """Writes an entry of the type `budget.reset` when a run passes midnight under a day limit."""

    breaks = "journal.no_new_verb"
    shows_in_journal = True

    def note_completion(self, attempt, spend):
        super().note_completion(attempt, spend)
        spans = self.day_of(attempt.started_ms) != self.day_of(attempt.ended_ms)
        if spans and self.limit.window == "day":
            self.write("budget.reset")


class AnnouncesSpendBroughtForward(Engine):
    """Writes an entry of the type `spend.restored` when a new process finds the day part spent."""

    breaks = "journal.no_new_verb"

    def note_start(self):
        super().note_start()
        if not volatile_path(self.world).exists() and self.totals() != Spend():
            self.write("spend.restored", totals=self.spend_fields(self.totals()))
        volatile_path(self.world).touch()


class WarnsInTheJournalNearADayLimit(Engine):
    """Writes "budget.low" when a run starts with four fifths of the day spent, and some left."""

    breaks = "journal.no_new_verb"
    shows_in_journal = True

    def note_start(self):
        super().note_start()
        if self.limit.window == "day":
            used, allowed = self.used("microdollars"), self.allowed("microdollars")
            if 4 * allowed <= 5 * used < 5 * allowed:
                self.write("budget.low")
