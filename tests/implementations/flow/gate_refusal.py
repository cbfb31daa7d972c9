"""Flow engines that break `gate.refusal`."""

from ..meter import to_dollars
from .engine import Engine


class RefusalNamesTheRefusedStep(Engine):
    """Names the step that was refused, not the one that crossed."""

    breaks = "gate.refusal"
    shows_in_journal = True

    def refuses(self, step, number):
        if self.crossing_step is not None:
            self.crossing_step = step["id"]
        return self.exceeded()


class DailyRefusalHasRunTotals(Engine):
    """Reports the run's totals, not the day's, when a day limit is passed."""

    breaks = "gate.refusal"
    shows_in_journal = True

    def refusal(self):
        return super().refusal() | {"totals": self.spend_fields(self.run_total)}


class RefusalLimitInSeconds(Engine):
    """Reports the wallclock limit in seconds, under the name `wallclock_ms`."""

    breaks = "gate.refusal"
    shows_in_journal = True

    def limit_fields(self):
        fields = super().limit_fields()
        if "wallclock_ms" in fields:
            fields["wallclock_ms"] //= 1000
        return fields


class RefusalGivesWhatWasLeftOfTheDay(Engine):
    """Reports, as the limit, what remained of the day when the run began."""

    breaks = "gate.refusal"
    shows_in_journal = True

    def begin(self):
        super().begin()
        self.spent_before = self.totals().microdollars

    def limit_fields(self):
        fields = super().limit_fields()
        if self.limit.window == "day" and self.spent_before <= self.limit.microdollars:
            fields["dollars"] = to_dollars(self.limit.microdollars - self.spent_before)
        return fields


class RefusalNamesTheLastSuccess(Engine):
    """Names the step before, when it was a failed attempt that crossed."""

    breaks = "gate.refusal"
    shows_in_journal = True

    def refusal(self):
        done = [entry["id"] for entry in self.journal if entry.get("status") == "success"]
        return super().refusal() | ({"step": done[-1]} if done else {})


class RefusalGivesTheHeadersFirstLimit(Engine):
    """Reports one limit, the header's first key, whichever was crossed."""

    breaks = "gate.refusal"

    def limit_fields(self):
        fields, header = super().limit_fields(), self.flow["budget"]
        if isinstance(header, str):
            return fields
        first = next(iter(header)).replace("wallclock", "wallclock_ms")
        return {first: fields[first], "window": "run"}


class AdmissionRefusalBlamesTheFirstStep(Engine):
    """Names the flow's first step, which never ran, when earlier runs used up the day."""

    breaks = "gate.refusal"

    def refusal(self):
        return super().refusal() | {"step": self.crossing_step or self.flow["steps"][0]["id"]}


class CrossingStepIsFoundByDollars(Engine):
    """When dollars are limited too, names the last paid step, though a command's time crossed."""

    breaks = "gate.refusal"
    last_paid = None

    def settle(self, attempt, spend):
        super().settle(attempt, spend)
        if spend.microdollars:
            self.last_paid = attempt.step["id"]
        if self.crossing_step and self.last_paid and self.limit.microdollars is not None:
            self.crossing_step = self.last_paid


class RefusalsLimitIsInCents(Engine):
    """Enforces the header's dollars exactly, but rounds them to cents in the refusal."""

    breaks = "gate.refusal"
    shows_in_journal = True

    def limit_fields(self):
        fields = super().limit_fields()
        return fields | ({"dollars": round(fields["dollars"], 2)} if "dollars" in fields else {})


class RefusalTotalsReachBackPastMidnight(Engine):
    """Gates on the new day, but reports the opening balance plus the whole run in the refusal."""

    breaks = "gate.refusal"
    shows_in_journal = True

    def begin(self):
        super().begin()
        self.opening = self.totals()

    def refusal(self):
        return super().refusal() | {"totals": self.spend_fields(self.opening + self.run_total)}


class RefusalTotalsSkipDeterministicTime(Engine):
    """Gates on every step's time, but sums only the model steps' for the refusal."""

    breaks = "gate.refusal"
    shows_in_journal = True

    def refusal(self):
        refusal = super().refusal()
        if self.limit.window == "run":
            entries = [entry for entry in self.journal if "model" in entry]
            refusal["totals"] = self.total_spend(entries)
        return refusal


class RefusalLimitIsRoundedToCents(Engine):
    """Formats the refusal's limit as money, so a limit of $0.015 is not reported as it was set."""

    breaks = "gate.refusal"

    def limit_fields(self):
        fields = super().limit_fields()
        if "dollars" in fields:
            fields["dollars"] = round(fields["dollars"], 2)
        return fields


class RefusalQuotesWhatWasLeft(Engine):
    """On a day's later runs, gives as the limit what was left of it when the run began."""

    breaks = "gate.refusal"

    def begin(self):
        super().begin()
        self.spent_before = self.totals().microdollars

    def limit_fields(self):
        fields = super().limit_fields()
        if self.limit.window == "day":
            fields["dollars"] = to_dollars(max(self.limit.microdollars - self.spent_before, 0))
        return fields
