"""Flow engines that break `journal.older_writer`."""

import itertools

from .engine import Engine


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


class ReaderKeepsOneEntryPerStep(Engine):
    """Indexes a journal by step id, so only a step's last entry is added up."""

    breaks = "journal.older_writer"
    also = ("spend.retries",)

    def spends_in(self, entries):
        latest = {entry["id"]: entry for entry in entries if entry["type"] == "step.completed"}
        return super().spends_in(latest.values())


class ReaderRepeatsTheSpendBefore(Engine):
    """Reads a `step.completed` that has no `spend` as having that of the entry before it."""

    breaks = "journal.older_writer"

    def spends_in(self, entries):
        spends = []
        for entry in entries:
            if entry["type"] == "step.completed":
                spends += [entry["spend"]] if "spend" in entry else spends[-1:]
        return spends


class ReaderJudgesTheFormatByTheFirstStep(Engine):
    """Takes a journal whose first step has no `spend` to have none at all."""

    breaks = "journal.older_writer"

    def spends_in(self, entries):
        completed = [entry for entry in entries if entry["type"] == "step.completed"]
        return super().spends_in(completed) if completed and "spend" in completed[0] else []


class EntryWithoutSpendRepeatsThePreviousOne(Engine):
    """A stale loop variable makes an entry with no `spend` count as the one before it."""

    breaks = "journal.older_writer"

    def spends_in(self, entries):
        spends, spend = [], None
        for entry in entries:
            if entry["type"] == "step.completed":
                spend = entry.get("spend", spend)
                if spend:
                    spends.append(spend)
        return spends


class OldEntryRepeatsTheSpendBefore(Engine):
    """Its reader's variable is stale at an entry with no `spend`, and is added once more."""

    breaks = "journal.older_writer"

    def spends_in(self, entries):
        spends, spend = [], None
        for entry in entries:
            if entry["type"] != "step.completed":
                continue
            if "spend" in entry:
                spend = entry["spend"]
            if spend:
                spends.append(spend)
        return spends
