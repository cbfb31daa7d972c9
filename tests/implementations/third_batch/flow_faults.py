"""Flow engines with one fault each."""

import json
import math
import re
from dataclasses import replace
from datetime import timedelta
from pathlib import PurePosixPath

from ..engine import BadHeader, Engine
from ..meter import DAY_MS, Spend, volatile_path

# The header


class AmountFollowsJsonGrammar(Engine):
    """Reads the amount as a JSON number, and so refuses a leading zero, as in "$05/run"."""

    breaks = "header.shorthand"

    def read_amount(self, digits):
        try:
            json.loads(digits)
        except ValueError as error:
            raise BadHeader(f"{digits} is not a number") from error
        return super().read_amount(digits)


class DurationIsATimeOfDay(Engine):
    """Holds a wallclock limit to the fields of a clock, and so refuses "90s", "60m" and "24h"."""

    breaks = "header.object"

    def read_wallclock(self, value):
        milliseconds = super().read_wallclock(value)
        digits, unit = re.fullmatch(r"([0-9]+)([a-z]+)", value).groups()
        if int(digits) >= {"s": 60, "m": 60, "h": 24}.get(unit, math.inf):
            raise BadHeader(f"{value!r} is out of range")
        return milliseconds


class IntegerDollarsAreNotConverted(Engine):
    """Takes an integer `dollars` to be in microdollars already, and converts only floats."""

    breaks = "header.object"
    also = ("gate.under", "gate.equality", "gate.refusal")

    def read_dollars(self, value):
        return self.read_number(value) if type(value) is int else super().read_dollars(value)


class SlashAloneMeansPerRun(Engine):
    """Accepts "$20/", whose window is missing, as a limit on the run."""

    breaks = "header.invalid"

    def read_shorthand(self, text):
        return super().read_shorthand(text + "run" if text.endswith("/") else text)


class SecondWindowIsDropped(Engine):
    """Splits the shorthand at slashes and reads two parts, so it accepts "$20/day/user"."""

    breaks = "header.invalid"

    def read_shorthand(self, text):
        return super().read_shorthand("/".join(text.split("/")[:2]))


class WallclockLosesItsMinusSign(Engine):
    """Reads a wallclock of "-5s" as five seconds."""

    breaks = "header.values"

    def read_wallclock(self, value):
        return super().read_wallclock(value.lstrip("-") if isinstance(value, str) else value)


class QuotedTokensAreCoerced(Engine):
    """Accepts a string of digits for `tokens`, though not for `dollars`."""

    breaks = "header.values"

    def read_tokens(self, value):
        quoted = isinstance(value, str) and value.isdecimal()
        return super().read_tokens(int(value) if quoted else value)


class WindowKeyIsToleratedAndIgnored(Engine):
    """Lets `window` through beside a known key, because its own limit has a field of that name."""

    breaks = "header.values"

    def read_object(self, header):
        return super().read_object({key: header[key] for key in header if key != "window"})


class ExponentIsMatchedButUnused(Engine):
    """Lets an exponent through and reads only what precedes it, so "$1e3/run" is one dollar."""

    breaks = "header.near_miss"
    shorthand = re.compile(r"\$([0-9]+(?:\.[0-9]{1,6})?)(?:e[0-9]{1,2})?/(run|day)")


# Preflight


class ModelNamesAreCaseFolded(Engine):
    """Prices "Claude-Opus-4-7" at the row for the name in lower case."""

    breaks = "preflight.missing_price"

    def price(self, model):
        return super().price(model.lower())


class RefusalDropsTheVendorPrefix(Engine):
    """Refuses "vendor/model" rightly, but names only the part after the slash."""

    breaks = "preflight.missing_price"

    def missing_price(self, model):
        return super().missing_price(model.rpartition("/")[2])


class SpentDayHidesAnUnpricedModel(Engine):
    """Looks at the day before the prices, so on a spent day an unpriced model goes unreported."""

    breaks = "preflight.missing_price"

    def price_refusals(self):
        self.open_books(self.world, self.flow["name"], self.limit)
        return [] if self.exceeded() else super().price_refusals()


class ProjectDefaultIsProbedOnLoad(Engine):
    """Probes the project's default model as it loads the project, before preflight."""

    breaks = "preflight.first"

    def preflight(self):
        if self.world.default_model:
            self.world.probe(self.world.default_model)
        return super().preflight()


# Spend


class AgentsPreferTheProjectDefault(Engine):
    """For an agent step, puts the project default before the flow's model."""

    breaks = "spend.dollars"
    also = ("preflight.missing_price",)

    def model_of(self, step):
        if step["type"] == "agent" and not step.get("model") and self.world.default_model:
            return self.world.default_model
        return super().model_of(step)


class CostMemoForgetsTheModel(Engine):
    """Caches a run's costs by token counts alone, so equal usage on another model is mispriced."""

    breaks = "spend.dollars"

    def begin(self):
        self.costs = {}
        super().begin()

    def cost(self, model, *tokens):
        return self.costs.setdefault(tokens, super().cost(model, *tokens))


class TinyDollarsAreWrittenAsText(Engine):
    """Avoids an exponent by writing a step's dollars as a string when they are below $0.0001."""

    breaks = "spend.present"
    also = ("spend.dollars",)

    def completion_fields(self, attempt, spend):
        fields = super().completion_fields(attempt, spend)
        dollars = fields["spend"]["dollars"]
        if "e-" in repr(dollars):
            fields["spend"]["dollars"] = f"{dollars:.6f}"
        return fields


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
    also = ("window.day", "window.durable")

    def settle(self, attempt, spend):
        if attempt.number > 1:
            kept = self.load()[:-1]
            self.ledger_path().write_text("".join(row.to_line() for row in kept), encoding="utf-8")
        super().settle(attempt, spend)


# Usage


class ClaudeErrorResultIsSkipped(Engine):
    """Reads no usage from a Claude result that reports an error, such as too many turns."""

    breaks = "usage.cli"

    def claude_counts(self, events):
        return super().claude_counts([event for event in events if not event.get("is_error")])


class FailedCommandVoidsTheCodexTurn(Engine):
    """Takes a Codex item with the status `failed` for a failed turn, which has no usage."""

    breaks = "usage.cli"

    def codex_counts(self, events):
        failed = any(event.get("item", {}).get("status") == "failed" for event in events)
        return [] if failed else super().codex_counts(events)


class ClaudeCacheIsReadOrWritten(Engine):
    """Counts Claude's cache writes only when there are no cache reads."""

    breaks = "usage.cached"

    def claude_count(self, fresh, cache_reads, cache_writes, output):
        return fresh + (cache_reads or cache_writes), output


# The gate


class ClosingCommandAlwaysRuns(Engine):
    """Treats a deterministic last step after an agent step as clean-up that needs no gate."""

    breaks = "gate.exceeded"

    def refuses(self, step, number):
        steps = self.flow["steps"]
        ending = [each["type"] for each in steps[-2:]]
        closing = step is steps[-1] and ending == ["agent", "deterministic"]
        return not (closing and number == 1) and super().refuses(step, number)


class RetryNeedsSomethingLeft(Engine):
    """Refuses a retry, though not a new step, when a total equals its limit."""

    breaks = "gate.equality"
    also = ("gate.under", "gate.zero")

    def refuses(self, step, number):
        if number > 1:
            return any(self.used(name) >= self.allowed(name) for name in self.dimensions())
        return super().refuses(step, number)


class MixedHeaderTimesOnlyModelSteps(Engine):
    """Books no deterministic step when the header limits dollars or tokens as well as time."""

    breaks = "gate.dimensions"
    also = ("gate.exceeded", "gate.refusal")

    def settle(self, attempt, spend):
        if attempt.model or len(self.dimensions()) < 2:
            super().settle(attempt, spend)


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


class RetryGateIgnoresTime(Engine):
    """Asks about dollars and tokens before a retry, but not about wallclock."""

    breaks = "gate.before_retry"

    def refuses(self, step, number):
        if number > 1:
            return any(self.passed(name) for name in self.dimensions() if name != "wallclock_ms")
        return super().refuses(step, number)


class RetryGateForgetsEarlierRuns(Engine):
    """Before a retry, holds only this run's spend against a day limit."""

    breaks = "gate.before_retry"

    def refuses(self, step, number):
        over = (getattr(self.run_total, name) > self.allowed(name) for name in self.dimensions())
        return super().refuses(step, number) and (number == 1 or any(over))


class RetryGateSeesOnlyItsOwnStep(Engine):
    """Before a retry, holds only that step's attempts against the limit."""

    breaks = "gate.before_retry"

    def refuses(self, step, number):
        if number == 1:
            return super().refuses(step, number)
        own = sum((charge.spend for charge in self.charges[1 - number :]), Spend())
        over = (getattr(own, name) > self.allowed(name) for name in self.dimensions())
        return super().refuses(step, number) and any(over)


# Windows


class AdmissionTrustsTheLastOutcome(Engine):
    """Turns a run away only if one was refused that day, so not after a last step crossed."""

    breaks = "window.day_admission"

    def refusals_path(self):
        return self.world.state_dir / "refused"

    def mark(self):
        return json.dumps([self.flow_name, str(self.day_of(self.now_ms()))])

    def refuses(self, step, number):
        if not self.has_run_a_step():
            path = self.refusals_path()
            if not path.exists() or self.mark() not in path.read_text(encoding="utf-8"):
                return False
        return super().refuses(step, number)

    def has_run_a_step(self):
        return any(entry["type"] == "step.completed" for entry in self.journal)

    def finish(self, reason):
        if reason == "budget_exceeded":
            with self.refusals_path().open("a", encoding="utf-8") as refused:
                refused.write(self.mark() + "\n")
        super().finish(reason)


class ColdProcessAdmitsOneStep(Engine):
    """Skips the gate until a process's first charge, so a restart admits a step on a spent day."""

    breaks = "window.day_admission"

    def refuses(self, step, number):
        return volatile_path(self.world).exists() and super().refuses(step, number)

    def book(self, spend):
        volatile_path(self.world).touch()
        super().book(spend)


class FailedAttemptDoesNotTurnTheDay(Engine):
    """Looks at the date only between steps, so a retry after midnight is gated on both days."""

    breaks = "window.mid_run"

    def run_step(self, step):
        self.gated_day = self.day_of(self.now_ms())
        return super().run_step(step)

    def refuses(self, step, number):
        if number == 1 or self.limit.window != "day":
            return super().refuses(step, number)
        days = (total for day, total in self.day_totals.items() if day >= self.gated_day)
        return sum(days, Spend()).microdollars > self.limit.microdollars


class RunTurnsTheDayOnlyOnce(Engine):
    """Works out the next midnight when a run begins and never again, so it misses the second."""

    breaks = "window.mid_run"

    def day_total(self):
        first = min(self.day_of(self.now_ms()), self.day_of(self.opened_ms) + timedelta(days=1))
        days = (total for day, total in self.day_totals.items() if day >= first)
        return sum(days, Spend())


class NewMonthIsNotANewDay(Engine):
    """Starts a new day when the day of the month grows, so the 1st inherits the day before."""

    breaks = "window.local_midnight"
    also = ("window.mid_run",)

    def day_of(self, at_ms):
        day = super().day_of(at_ms)
        return day - timedelta(days=1) if day.day == 1 else day


class StoredTimesAreRoundedToSeconds(Engine):
    """Stores times to the nearest second, so later runs file 23:59:59.600 under tomorrow."""

    breaks = "window.local_midnight"
    also = ("window.day",)

    def store(self, charge):
        super().store(replace(charge, at_ms=(charge.at_ms + 500) // 1000 * 1000))


class RestartCompactsByUtcDate(Engine):
    """After a restart, drops the stored charges that are older than midnight UTC."""

    breaks = "window.durable"
    also = ("window.day", "window.local_midnight")

    def begin(self):
        if not volatile_path(self.world).exists():
            volatile_path(self.world).touch()
            kept = [row for row in self.load() if row.at_ms // DAY_MS >= self.now_ms() // DAY_MS]
            self.ledger_path().write_text("".join(row.to_line() for row in kept), encoding="utf-8")
        super().begin()


class FlushesOnlyBeforeModelSteps(Engine):
    """Stores charges before a model step and at the end, so a kill in a command loses the last."""

    breaks = "window.durable"
    unsaved = ()

    def store(self, charge):
        self.unsaved += (charge,)

    def flush(self):
        for charge in self.unsaved:
            super().store(charge)
        self.unsaved = ()

    def perform(self, step, number):
        if self.model_of(step):
            self.flush()
        return super().perform(step, number)

    def finish(self, reason):
        self.flush()
        super().finish(reason)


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


class FlowNameLosesItsExtension(Engine):
    """Keys the day with with_suffix(), so "report.daily" and "report.weekly" share one."""

    breaks = "window.per_flow"

    def counts(self, charge):
        ours, theirs = PurePosixPath(self.flow_name), PurePosixPath(charge.flow)
        return (ours.parent, ours.stem) == (theirs.parent, theirs.stem)


# The journal


class SpentRetriesLeaveTheRunOpen(Engine):
    """Writes no `run.completed` when a step fails after using up its retries."""

    breaks = "journal.order"

    def finish(self, reason):
        if reason != "step_failed" or self.journal[-1]["attempt"] == 1:
            super().finish(reason)


class AnnouncesSpendBroughtForward(Engine):
    """Writes an entry of the type `spend.restored` when a new process finds the day part spent."""

    breaks = "journal.no_new_verb"

    def note_start(self):
        super().note_start()
        if not volatile_path(self.world).exists() and self.totals() != Spend():
            self.write("spend.restored", totals=self.spend_fields(self.totals()))
        volatile_path(self.world).touch()


class ReaderRepeatsTheSpendBefore(Engine):
    """Reads a `step.completed` that has no `spend` as having that of the entry before it."""

    breaks = "journal.older_writer"

    def spends_in(self, entries):
        spends = []
        for entry in entries:
            if entry["type"] == "step.completed":
                spends += [entry["spend"]] if "spend" in entry else spends[-1:]
        return spends
