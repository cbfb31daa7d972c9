"""Flow engines that break `window.day`."""

import json
import zlib
from dataclasses import replace

from ..meter import Charge, Spend
from .engine import Engine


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


class OnlyThePreviousRunCounts(Engine):
    """Saves each run's total over the one before, so the day's third run forgets the first."""

    breaks = "window.day"
    also = ("window.day_admission", "gate.refusal")
    shows_in_journal = True
    has_stored = False

    def store(self, charge):
        if not self.has_stored:
            self.has_stored = True
            others = [old for old in self.load() if not self.counts(old)]
            self.ledger_path().write_text("".join(old.to_line() for old in others))
        super().store(charge)


class AnotherFlowWipesTheDay(Engine):
    """Loads only its own flow's charges and saves them back, which erases the other flows'."""

    breaks = "window.day"
    also = ("window.per_flow", "window.day_admission")
    shows_in_journal = True

    def begin(self):
        super().begin()
        if self.limit.window == "day":
            self.ledger_path().write_text("".join(charge.to_line() for charge in self.charges))


class EditedFlowGetsANewDay(Engine):
    """Keys the day by a hash of the flow's steps as well as by its name."""

    breaks = "window.day"
    also = ("window.day_admission", "gate.exceeded")
    shows_in_journal = True

    def open_books(self, world, flow_name, limit):
        version = zlib.crc32(json.dumps(self.flow["steps"], sort_keys=True).encode())
        super().open_books(world, f"{flow_name}@{version}", limit)


class RolloverIsNeverSaved(Engine):
    """Never updates the stored date, so from the second day on each run starts from zero."""

    breaks = "window.day"
    also = ("window.day_admission", "window.local_midnight")
    shows_in_journal = True

    def load(self):
        own = list(filter(self.counts, super().load()))
        return [charge for charge in own if self.day_of(charge.at_ms) == self.day_of(own[0].at_ms)]


class StoredUnderTheRunsFirstDay(Engine):
    """Stores a run's charges under the day it began, so later runs miss those after midnight."""

    breaks = "window.day"
    also = ("window.local_midnight", "window.day_admission")
    shows_in_journal = True

    def store(self, charge):
        super().store(replace(charge, at_ms=self.opened_ms))


class PreflightRefusalResetsTheDay(Engine):
    """Cleans up after a run refused at preflight by deleting the flow's stored charges."""

    breaks = "window.day"

    def note_refused(self, refusals):
        kept = [row for row in self.load() if row.flow != self.flow["name"]]
        self.ledger_path().write_text("".join(row.to_line() for row in kept), encoding="utf-8")


class ChargesAreKeyedByTheirTime(Engine):
    """Keys stored charges by flow and time, so a step of 0 ms replaces the one before it."""

    breaks = "window.day"

    def load(self):
        return list({(row.flow, row.at_ms): row for row in super().load()}.values())


class RunThatNeverStartsSavesZero(Engine):
    """A run refused before its first step saves its own empty total over the day's."""

    breaks = "window.day"
    also = ("window.day_admission",)

    def finish(self, reason):
        super().finish(reason)
        if reason == "budget_exceeded" and self.run_total == Spend() and not self.crossing_step:
            self.store(Charge(self.flow_name, self.now_ms(), repr(self.limit), -self.day_total()))


class CompactionDropsOtherFlows(Engine):
    """Rewrites the shared ledger from the charges that it loaded, which are its own flow's."""

    breaks = "window.day"
    also = ("window.durable", "window.per_flow")

    def finish(self, reason):
        if self.limit.window == "day":
            lines = "".join(charge.to_line() for charge in self.charges)
            self.ledger_path().write_text(lines, encoding="utf-8")
        super().finish(reason)
