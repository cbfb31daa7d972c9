"""Engines that write or read the journal wrongly."""

import itertools

from .engine import Engine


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


class ReaderRequiresSpend(Engine):
    """Raises KeyError on a `step.completed` that has no `spend`."""

    breaks = "journal.older_writer"

    def spends_in(self, entries):
        return [entry["spend"] for entry in entries if entry["type"] == "step.completed"]


class ReaderStopsAtAnOlderEntry(Engine):
    """Adds up nothing after the first `step.completed` that has no `spend`."""

    breaks = "journal.older_writer"

    def spends_in(self, entries):
        completed = (entry for entry in entries if entry["type"] == "step.completed")
        return super().spends_in(itertools.takewhile(lambda entry: "spend" in entry, completed))
