"""Guards that break `window.day`."""

from dataclasses import replace
from decimal import Decimal
from itertools import groupby

from ..meter import MILLION, Spend
from ..windows import FixedWindow
from .bases import CENT, CentsAdapter, CentsGuard
from .guard import Guard, GuardAdapter


class GuardDayForgetsTokens(GuardAdapter):
    """Carries only dollars from one run of the day to the next."""

    breaks = "window.day"
    also = ("window.durable", "spend.tokens")

    class Subject(Guard):
        def load(self):
            return [
                replace(charge, spend=Spend(microdollars=charge.spend.microdollars))
                for charge in super().load()
            ]


class GuardStoresWholeCents(GuardAdapter):
    """Counts a run exactly, but stores each charge in cents for the day's later runs."""

    breaks = "window.day"
    also = ("spend.dollars", "gate.equality", "window.durable")

    class Subject(Guard):
        def store(self, charge):
            spend = replace(charge.spend, microdollars=round(charge.spend.microdollars, -4))
            super().store(replace(charge, spend=spend))


class GuardLoadsOnePageOfCharges(GuardAdapter):
    """Reads only the first page, of 100 rows, of the day's stored charges."""

    breaks = "window.day"
    also = ("window.durable", "window.day_admission")

    class Subject(Guard):
        def load(self):
            today = self.day_of(self.now_ms())
            own = filter(self.counts, super().load())
            return [charge for charge in own if self.day_of(charge.at_ms) == today][:100]


class GuardRaisesBeforeItStores(GuardAdapter):
    """Raises from the charge that crosses before storing it, so the day's next run misses it."""

    breaks = "window.day"
    also = ("gate.keeps_work", "window.durable", "window.day_admission")

    class Subject(Guard):
        def store(self, charge):
            """Charges are stored in `book`, after the totals have been checked."""

        def book(self, spend):
            super().book(spend)
            self.check_totals()
            super().store(self.charges[-1])


class GuardReportsTheRunUnderADayLimit(GuardAdapter):
    """Gates on the day, but after a run's first charge `spent()` leaves out the earlier runs."""

    breaks = "window.day"
    also = ("window.mid_run",)

    class Subject(Guard):
        def spent(self):
            if self.run_total == Spend():
                return super().spent()
            dollars = Decimal(self.run_total.microdollars) / MILLION
            return {"dollars": dollars, "tokens": self.run_total.tokens}


class GuardStoresOnceACentIsDue(GuardAdapter):
    """Holds charges back until they reach a cent, so a run's small last ones miss the day."""

    breaks = "window.day"
    also = ("window.durable", "window.day_admission")

    class Subject(Guard):
        held = ()

        def store(self, charge):
            self.held = (*self.held, charge)
            if sum(held.spend.microdollars for held in self.held) >= 10_000:
                for held in self.held:
                    super().store(held)
                self.held = ()


class GuardsNewDayWipesEveryFlow(GuardAdapter):
    """A flow's first charge of a new day empties the store, with other flows' spend that day."""

    breaks = "window.day"
    also = ("window.day_admission", "window.per_flow")

    class Subject(Guard):
        def store(self, charge):
            last = self.charges[-1] if self.charges else charge
            if self.limit.window == "day" and self.day_of(last.at_ms) != self.day_of(charge.at_ms):
                self.ledger_path().unlink()
            super().store(charge)


class SecondWindowKeepsTheFirstOnesStart(GuardAdapter):
    """Never moves the window's start, so after 24 hours every new run begins from zero."""

    breaks = "window.day"
    # The kit should not say `gate.keeps_work`: it cannot tell this from losing a refused run.
    also = ("window.local_midnight", "window.durable", "window.day_admission", "gate.keeps_work")
    day_window = "24h"

    class Subject(FixedWindow, Guard):
        def load(self):
            charges = list(filter(self.counts, super().load()))
            return [] if charges and self.has_closed(charges, self.now_ms()) else charges


class EarlierRunsAreCarriedInWholeCents(CentsAdapter):
    """Drops the part of a cent from the day's total at the end of each run."""

    breaks = "window.day"
    also = ("spend.dollars", "gate.exceeded", "window.durable", "window.day_admission")

    class Subject(CentsGuard):
        stored_cents = 0

        def store(self, charge):
            cents = (self.run_total + charge.spend).microdollars // CENT
            spend = replace(charge.spend, microdollars=(cents - self.stored_cents) * CENT)
            self.stored_cents = cents
            super().store(replace(charge, spend=spend))


class OnlyTheLatestPageOfChargesIsRead(GuardAdapter):
    """Reads one page of the ledger, its last hundred rows, so a busy day's start is forgotten."""

    breaks = "window.day"
    also = ("window.durable", "window.day_admission")

    class Subject(Guard):
        def load(self):
            return super().load()[-100:]


class FlowNameWithAColonIsNeverFound(GuardAdapter):
    """Splits its `flow:date` keys at the first colon, so `team:triage` never finds its spend."""

    breaks = "window.day"
    also = ("window.durable", "window.day_admission", "window.per_flow")

    class Subject(Guard):
        def counts(self, charge):
            key = f"{charge.flow}:{self.day_of(charge.at_ms)}"
            return key.split(":")[0] == self.flow_name


class InterleavedChargesAreLost(GuardAdapter):
    """Groups unsorted rows by flow, so only the last unbroken stretch of its charges is kept."""

    breaks = "window.day"
    also = ("window.durable", "window.day_admission", "window.per_flow")

    class Subject(Guard):
        def load(self):
            groups = groupby(super().load(), key=lambda charge: charge.flow)
            return {flow: list(charges) for flow, charges in groups}.get(self.flow_name, [])


class ReadsOnePageOfItsLedger(GuardAdapter):
    """Asks for its flow's latest charges and never for the next page, so a busy day shrinks."""

    breaks = "window.day"
    also = ("window.durable",)

    class Subject(Guard):
        page_size = 50

        def load(self):
            return list(filter(self.counts, super().load()))[-self.page_size :]
