"""Engines with one fault each, most of which show only in a corner."""

import itertools
import json
import math
import re
import zlib
from dataclasses import replace
from datetime import timedelta

from ..engine import Engine
from ..meter import DAY_MS, Limit, Spend, to_dollars, volatile_path

# The header


class AmountLosesTrailingZeros(Engine):
    """Tidies an amount that has a point with rstrip(".0"), so "$10.00" is one dollar."""

    breaks = "header.shorthand"
    also = ("gate.under", "gate.equality", "gate.refusal")
    shows_in_journal = True

    def read_amount(self, digits):
        return super().read_amount((digits.rstrip(".0") or "0") if "." in digits else digits)


class LimitSaturatesAt32Bits(Engine):
    """Holds a shorthand's microdollars in a signed 32-bit integer, which ends near $2,147."""

    breaks = "header.shorthand"
    also = ("gate.under", "gate.equality", "gate.refusal")
    shows_in_journal = True

    def read_amount(self, digits):
        return min(super().read_amount(digits), 2**31 - 1)


class EditedHeaderIsIgnored(Engine):
    """Caches a flow's shorthand by the flow's name, so a changed amount has no effect."""

    breaks = "header.shorthand"
    also = ("gate.under", "gate.exceeded", "gate.refusal")
    shows_in_journal = True

    def read_shorthand(self, text):
        limit = super().read_shorthand(text)
        path = self.world.state_dir / "amounts.json"
        cache = json.loads(path.read_text()) if path.exists() else {}
        amount = cache.setdefault(f"{self.flow['name']}/{limit.window}", limit.microdollars)
        path.write_text(json.dumps(cache))
        return replace(limit, microdollars=amount)


class TinyDollarsAreRefused(Engine):
    """Validates `dollars` as text, and so refuses 0.00005, which prints as 5e-05."""

    breaks = "header.object"

    def read_dollars(self, value):
        microdollars = super().read_dollars(value)
        self.read_shorthand(f"${value}/run")
        return microdollars


class WindowMatchedByItsStart(Engine):
    """Takes any window that starts with "da" or "ru", such as "daily"."""

    breaks = "header.invalid"
    shows_in_journal = True

    def read_shorthand(self, text):
        text = re.sub(r"/da[a-z]+\Z", "/day", text)
        return super().read_shorthand(re.sub(r"/ru[a-z]+\Z", "/run", text))


class ListOfOneIsUnwrapped(Engine):
    """Accepts a list that holds one good header."""

    breaks = "header.invalid"
    shows_in_journal = True

    def read_header(self, header):
        single = isinstance(header, list) and len(header) == 1
        return super().read_header(header[0] if single else header)


class BareZeroIsNoHeader(Engine):
    """Takes the bare number 0 for "budget off", and refuses other bare numbers."""

    breaks = "header.invalid"
    shows_in_journal = True

    def read_header(self, header):
        return Limit() if header == 0 else super().read_header(header)


class NegativeTokensMeanUnlimited(Engine):
    """Takes a negative `tokens` as no limit on tokens."""

    breaks = "header.values"
    shows_in_journal = True

    def read_tokens(self, value):
        return None if type(value) is int and value < 0 else super().read_tokens(value)


class UnknownUnitIsSeconds(Engine):
    """Reads a wallclock with an unknown unit or none, such as "2weeks", as seconds."""

    breaks = "header.values"
    shows_in_journal = True

    def read_wallclock(self, value):
        match = isinstance(value, str) and re.fullmatch(r"([0-9]+)([a-z]*)", value)
        if match and match[2] not in self.units_ms:
            return int(match[1]) * 1000
        return super().read_wallclock(value)


class LeadingPointIsDropped(Engine):
    """Reads "$.50/run" as fifty dollars."""

    breaks = "header.near_miss"
    shows_in_journal = True

    def read_shorthand(self, text):
        return super().read_shorthand(re.sub(r"\A\$\.(?=[0-9]+/)", "$", text))


class TrailingNewlineMakesItPerRun(Engine):
    """Lets a final newline through, and then does not recognise the window as the day."""

    breaks = "header.near_miss"
    shows_in_journal = True

    def read_shorthand(self, text):
        limit = super().read_shorthand(text.removesuffix("\n"))
        return limit if text.endswith("/day") else replace(limit, window="run")


# Preflight


class UncheckedCostsNothing(Engine):
    """The base of the faults that let an unpriced model past preflight."""

    def cost(self, model, *tokens):
        return super().cost(model, *tokens) if self.price(model) else 0


class VendorPrefixIsStripped(Engine):
    """Prices "reseller/claude-opus-4-7" at the row for the part after the slash."""

    breaks = "preflight.missing_price"
    also = ("preflight.always_priced", "preflight.first")
    shows_in_journal = True

    def price(self, model):
        return super().price(model.rpartition("/")[2])


class PriceScanEndsAtADeterministicStep(UncheckedCostsNothing):
    """Stops looking for unpriced models at a deterministic step that follows a model step."""

    breaks = "preflight.missing_price"
    also = ("preflight.always_priced", "preflight.first")
    shows_in_journal = True

    def models_to_price(self):
        models = itertools.dropwhile(lambda m: not m, map(self.model_of, self.flow["steps"]))
        return list(dict.fromkeys(itertools.takewhile(bool, models)))


class PricesCheckedOnlyUntilTheyPass(UncheckedCostsNothing):
    """Remembers that a flow passed the price check, and misses a model that is added later."""

    breaks = "preflight.missing_price"
    also = ("preflight.always_priced", "preflight.first")
    shows_in_journal = True

    def price_refusals(self):
        passed = self.world.state_dir / f"passed-{zlib.crc32(self.flow['name'].encode())}"
        refusals = [] if passed.exists() else super().price_refusals()
        if not refusals:
            passed.touch()
        return refusals


class ProbesDespiteABadHeader(Engine):
    """Probes the models of a flow whose header it refuses."""

    breaks = "preflight.first"

    def note_refused(self, refusals):
        if refusals[0]["kind"] == "budget_syntax_invalid":
            self.probe_models()


class RepeatedRefusalIsShortened(Engine):
    """Names every unpriced model the first time, and only one when the flow is run again."""

    breaks = "preflight.deterministic"

    def price_refusals(self):
        refusals = super().price_refusals()
        told = self.world.state_dir / f"told-{zlib.crc32(repr(refusals).encode())}"
        if told.exists():
            return refusals[:1]
        told.touch()
        return refusals


# Spend


class StepModelSticks(Engine):
    """Prices a step that has no model of its own at the last model that a step named."""

    breaks = "spend.dollars"
    shows_in_journal = True
    last_named = None

    def attempt_cost(self, attempt, *tokens):
        if not attempt.model:
            return 0
        self.last_named = attempt.step.get("model") or self.last_named
        return self.cost(self.last_named or attempt.model, *tokens)


class RetryPricedAtTheFlowsModel(Engine):
    """Forgets a step's own model when it prices a retry."""

    breaks = "spend.dollars"
    also = ("spend.retries",)
    shows_in_journal = True

    def attempt_cost(self, attempt, *tokens):
        inherited = self.flow.get("model") or self.world.default_model
        if attempt.model and attempt.number > 1 and self.price(inherited):
            return self.cost(inherited, *tokens)
        return super().attempt_cost(attempt, *tokens)


class DollarsHaveSixSignificantDigits(Engine):
    """Writes a step's dollars through "%g", which drops microdollars from $1 upward."""

    breaks = "spend.dollars"
    shows_in_journal = True

    def completion_fields(self, attempt, spend):
        fields = super().completion_fields(attempt, spend)
        fields["spend"]["dollars"] = float(f"{fields['spend']['dollars']:g}")
        return fields


class NoOutputMeansNoUsage(Engine):
    """Takes an attempt with no output tokens as one that reported nothing."""

    breaks = "spend.tokens"

    def count_tokens(self, attempt):
        return super().count_tokens(attempt) if attempt.tokens_output else (0, 0)


class RetryReusesTheFirstUsage(Engine):
    """Gives every retry the token counts of the step's first attempt."""

    breaks = "spend.retries"
    also = ("spend.tokens",)

    def count_tokens(self, attempt):
        if attempt.number == 1:
            self.first_usage = super().count_tokens(attempt)
        return self.first_usage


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


class FailedCommandIsUntimed(Engine):
    """Records no wallclock for a deterministic attempt that fails."""

    breaks = "spend.deterministic"
    also = ("spend.wallclock", "spend.retries")

    def duration_ms(self, attempt):
        return super().duration_ms(attempt) if attempt.model or attempt.ok else 0


class UngatedFailureHasNoSpend(Engine):
    """With no header, leaves `spend` out of the attempt that ends the run in failure."""

    breaks = "spend.ungated"
    also = ("spend.present", "spend.retries")

    def completion_fields(self, attempt, spend):
        fields = super().completion_fields(attempt, spend)
        if not (self.has_header() or attempt.ok) and attempt.number > self.retries(attempt.step):
            del fields["spend"]
        return fields


class ReasoningCountedTwice(Engine):
    """Adds Codex's reasoning tokens to the output count that already includes them."""

    breaks = "usage.cli"

    def codex_count(self, usage):
        tokens_input, tokens_output = super().codex_count(usage)
        return tokens_input, tokens_output + usage.get("reasoning_output_tokens", 0)


class OnlyTheBusiestModelIsRead(Engine):
    """Reads one row of Claude's `modelUsage`, and so misses a subagent on another model."""

    breaks = "usage.cached"

    def claude_usages(self, result):
        return [max(super().claude_usages(result), key=sum)]


class CodexCacheWritesCountedTwice(Engine):
    """Adds Codex's cache writes to the input count that already includes them."""

    breaks = "usage.cached"

    def codex_count(self, usage):
        tokens_input, tokens_output = super().codex_count(usage)
        return tokens_input + usage.get("cache_write_input_tokens", 0), tokens_output


# The gate


class GateRestsAfterADeterministicStep(Engine):
    """Takes a deterministic step to be free, and does not ask the gate before the next step."""

    breaks = "gate.exceeded"
    also = ("gate.dimensions",)
    shows_in_journal = True
    last_was_free = False

    def settle(self, attempt, spend):
        super().settle(attempt, spend)
        self.last_was_free = attempt.ok and not attempt.model

    def refuses(self, step, number):
        return not self.last_was_free and self.exceeded()


class EachModelHasItsOwnTokens(Engine):
    """Holds each model's tokens against the token limit separately."""

    breaks = "gate.dimensions"
    also = ("gate.exceeded", "header.object")
    shows_in_journal = True

    def begin(self):
        self.tokens_by_model = {}
        super().begin()

    def settle(self, attempt, spend):
        was_within = not self.exceeded()
        self.book(spend)
        earlier = self.tokens_by_model.get(attempt.model, 0)
        self.tokens_by_model[attempt.model] = earlier + spend.tokens
        if was_within and self.exceeded():
            self.crossing_step = attempt.step["id"]

    def used(self, dimension):
        if dimension == "tokens":
            return max(self.tokens_by_model.values(), default=0)
        return super().used(dimension)


class RefusedRetryIsAFailure(Engine):
    """Ends in `step_failed` when the gate refuses a retry."""

    breaks = "gate.exceeded"
    also = ("gate.before_retry", "gate.refusal")

    def run_step(self, step):
        reason = super().run_step(step)
        cut_short = reason and self.journal[-1].get("status") == "failed"
        return "step_failed" if cut_short else reason


class DollarsComparedWithIsclose(Engine):
    """Forgives what math.isclose does, which is a microdollar or more above $1,000."""

    breaks = "gate.equality"
    also = ("gate.exceeded",)
    shows_in_journal = True

    def passed(self, dimension):
        close = math.isclose(self.used(dimension), self.allowed(dimension))
        return super().passed(dimension) and not (close and dimension == "microdollars")


class ExactlySpentDayAdmitsNoRun(Engine):
    """Refuses a new run when the day's total equals a limit other than zero."""

    breaks = "gate.equality"
    also = ("gate.under",)
    shows_in_journal = True

    def run_steps(self):
        if self.limit.window == "day" and self.totals().microdollars == self.limit.microdollars > 0:
            return "budget_exceeded"
        return super().run_steps()


class EarlierRunsSummedAsFloats(Engine):
    """Adds the day's stored charges as binary floats when it admits a run."""

    breaks = "gate.exact"
    also = ("gate.equality", "gate.under")
    shows_in_journal = True

    def run_steps(self):
        if self.limit.window == "day":
            today, total = self.day_of(self.now_ms()), 0.0
            for charge in self.charges:
                if self.day_of(charge.at_ms) == today:
                    total += to_dollars(charge.spend.microdollars)
            if total > to_dollars(self.limit.microdollars):
                return "budget_exceeded"
        return super().run_steps()


class ZeroPerDayIsNoLimit(Engine):
    """Enforces "$0/run", but never stops under "$0/day"."""

    breaks = "gate.zero"
    also = ("header.shorthand",)
    shows_in_journal = True

    def exceeded(self):
        return self.limit != Limit(microdollars=0, window="day") and super().exceeded()


class CrossingStepsTimeIsCapped(Engine):
    """Writes only the part of the crossing step's wallclock that fitted in the limit."""

    breaks = "gate.keeps_work"
    also = ("spend.wallclock", "gate.refusal")
    shows_in_journal = True

    def note_completion(self, attempt, spend):
        if self.limit.wallclock_ms is not None and self.passed("wallclock_ms"):
            over_ms = self.used("wallclock_ms") - self.limit.wallclock_ms
            spend = replace(spend, wallclock_ms=spend.wallclock_ms - over_ms)
        super().note_completion(attempt, spend)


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


class CommandRetriesSkipTheGate(Engine):
    """Asks the gate before a model step's retry, but not before a deterministic step's."""

    breaks = "gate.before_retry"
    shows_in_journal = True

    def refuses(self, step, number):
        return (number == 1 or step["type"] != "deterministic") and self.exceeded()


# Windows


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
    also = ("window.day_admission",)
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


class OvershootCarriesIntoTomorrow(Engine):
    """Starts a day with what yesterday spent above the limit."""

    breaks = "window.local_midnight"
    also = ("window.day", "window.mid_run", "gate.under", "gate.refusal")
    shows_in_journal = True

    def day_total(self):
        yesterday = self.day_totals[self.day_of(self.now_ms()) - timedelta(days=1)]
        debt = max(yesterday.microdollars - self.limit.microdollars, 0)
        return super().day_total() + Spend(microdollars=debt)


class OldChargesUseTodaysOffset(Engine):
    """Dates every charge with the zone's present offset, which differs after a clock change."""

    breaks = "window.local_midnight"
    also = ("window.day",)
    shows_in_journal = True

    def day_of(self, at_ms):
        offset = self.local_time(self.now_ms()).utcoffset()
        return (at_ms + offset // timedelta(milliseconds=1)) // DAY_MS


class MidnightBelongsToYesterday(Engine):
    """Includes the end in a day's range, so a run at 00:00:00.000 is gated on the old day."""

    breaks = "window.local_midnight"
    shows_in_journal = True

    def day_of(self, at_ms):
        return super().day_of(at_ms - 1)


class UngatedAfterMidnight(Engine):
    """Books to the right day, but stops gating once a run has passed midnight."""

    breaks = "window.mid_run"
    shows_in_journal = True

    def exceeded(self):
        rolled_over = self.day_of(self.now_ms()) != self.day_of(self.opened_ms)
        return not (rolled_over and self.limit.window == "day") and super().exceeded()


class StoredUnderTheRunsFirstDay(Engine):
    """Stores a run's charges under the day it began, so later runs miss those after midnight."""

    breaks = "window.day"
    also = ("window.local_midnight", "window.day_admission")
    shows_in_journal = True

    def store(self, charge):
        super().store(replace(charge, at_ms=self.opened_ms))


class SpentDayAdmitsDeterministicSteps(Engine):
    """On a day already exceeded, runs the deterministic steps before the first model step."""

    breaks = "window.day_admission"
    shows_in_journal = True

    def refuses(self, step, number):
        return (bool(self.model_of(step)) or self.crossing_step is not None) and self.exceeded()


class FlowNamesAreSlugged(Engine):
    """Keys the day by a file-safe name, so "nightly-sync" and "Nightly sync" share one."""

    breaks = "window.per_flow"
    shows_in_journal = True

    def open_books(self, world, flow_name, limit):
        super().open_books(world, re.sub(r"[^a-z0-9]", "_", flow_name.lower()), limit)


class StoresOneStepBehind(Engine):
    """Stores a charge while the next step runs, so a kill loses the latest one."""

    breaks = "window.durable"
    pending = None

    def store(self, charge):
        if self.pending:
            super().store(self.pending)
        self.pending = charge

    def finish(self, reason):
        self.store(None)
        super().finish(reason)


class FirstWriteAfterRestartTruncates(Engine):
    """Reads the ledger after a restart, then opens it for writing instead of appending."""

    breaks = "window.durable"
    also = ("window.day",)
    shows_in_journal = True

    def store(self, charge):
        opened = volatile_path(self.world)
        if not opened.exists():
            opened.touch()
            self.ledger_path().write_text("")
        super().store(charge)


# The journal


class RefusedRetryIsSpawned(Engine):
    """Writes a retry's `step.spawned` before it asks the gate."""

    breaks = "journal.order"
    shows_in_journal = True

    def refuses(self, step, number):
        if number > 1 and self.exceeded():
            self.note_spawn(step, number)
        return self.exceeded()


class InstantStepCompletesBeforeItSpawns(Engine):
    """Breaks a tie in time by the entry's type, which reverses a step that takes 0 ms."""

    breaks = "journal.order"
    shows_in_journal = True

    def note_completion(self, attempt, spend):
        super().note_completion(attempt, spend)
        self.journal[-2:] = sorted(self.journal[-2:], key=lambda e: (e["at_ms"], e["type"]))


class AnnouncesTheNewDay(Engine):
    """Writes an entry of the type `budget.reset` when a run passes midnight under a day limit."""

    breaks = "journal.no_new_verb"
    shows_in_journal = True

    def note_completion(self, attempt, spend):
        super().note_completion(attempt, spend)
        spans = self.day_of(attempt.started_ms) != self.day_of(attempt.ended_ms)
        if spans and self.limit.window == "day":
            self.write("budget.reset")


class ReaderKeepsOneEntryPerStep(Engine):
    """Indexes a journal by step id, so only a step's last entry is added up."""

    breaks = "journal.older_writer"
    also = ("spend.retries",)

    def spends_in(self, entries):
        latest = {entry["id"]: entry for entry in entries if entry["type"] == "step.completed"}
        return super().spends_in(latest.values())
