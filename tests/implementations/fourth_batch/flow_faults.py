"""Flow engines with one fault each."""

import math
import re
from dataclasses import replace
from datetime import time
from fractions import Fraction

from ..engine import BadHeader, Engine
from ..meter import Charge, Spend, volatile_path

# The header


class DecimalsComeInTwosOrMore(Engine):
    """Expects at least cents after the point, and so refuses "$0.5/run"."""

    breaks = "header.shorthand"
    shorthand = re.compile(r"\$([0-9]+(?:\.[0-9]{2,6})?)/(run|day)")


class WordsBeforeTheAmountAreSkipped(Engine):
    """Anchors the shorthand at its end alone, and so accepts "max $20/day"."""

    breaks = "header.invalid"

    def read_shorthand(self, text):
        return super().read_shorthand(re.sub(r"^[A-Za-z][A-Za-z :]*(?=\$)", "", text))


class OneGoodValueExcusesTheRest(Engine):
    """Drops a bad number if another limit can be read, as in {"dollars": -1, "tokens": 500}."""

    breaks = "header.values"

    def read_object(self, header):
        kept = dict(header)
        for key, read in (("dollars", self.read_dollars), ("tokens", self.read_tokens)):
            try:
                read(header.get(key, 0))
            except BadHeader:
                del kept[key]
        return super().read_object(kept)


class SpaceAfterTheSlashMeansPerRun(Engine):
    """Allows spaces at the slash but compares the window untrimmed, so "$20 / day" is per run."""

    breaks = "header.near_miss"

    def read_shorthand(self, text):
        limit = super().read_shorthand(re.sub(r" */ *", "/", text))
        return limit if text.partition("/")[2] == "day" else replace(limit, window="run")


# Preflight


class RetriedStepsEscapeThePriceScan(Engine):
    """Does not look inside a step that has `retries`, so its unpriced model runs for nothing."""

    breaks = "preflight.missing_price"
    also = ("preflight.always_priced", "preflight.first")

    def models_to_price(self):
        plain = [step for step in self.flow["steps"] if not step.get("retries")]
        return list(dict.fromkeys(filter(None, map(self.model_of, plain))))

    def cost(self, model, tokens_input, tokens_output):
        return super().cost(model, tokens_input, tokens_output) if self.price(model) else 0


class UnpricedOverrideTakesTheFlowsPrice(Engine):
    """Prices a step's own unknown model at the flow's model, where that one has a price."""

    breaks = "preflight.missing_price"
    also = ("preflight.always_priced", "preflight.first")

    def price(self, model):
        return super().price(model) or super().price(self.flow.get("model"))


# Spend


class FailedOutputIsNotBilled(Engine):
    """Records a failed attempt's output tokens, but prices only its input."""

    breaks = "spend.retries"
    also = ("spend.dollars",)

    def attempt_cost(self, attempt, tokens_input, tokens_output):
        return super().attempt_cost(attempt, tokens_input, tokens_output if attempt.ok else 0)


class InputIsCappedAtTheContextWindow(Engine):
    """Takes more than a million input tokens in an attempt as a misreport, and caps the count."""

    breaks = "spend.tokens"

    def count_tokens(self, attempt):
        return min(attempt.tokens_input, 1_000_000), attempt.tokens_output


class EachSideIsRoundedUp(Engine):
    """Rounds input and output up apart, so at fractional prices a cost can pass its ceiling."""

    breaks = "spend.dollars"
    prices = {
        "claude-sonnet-4-6": (3, 15),
        "claude-opus-4-7": (5, 25),
        "codex-medium": (0.25, 1.25),
        "codex-large": (1.25, 7.5),
    }

    def cost(self, model, tokens_input, tokens_output):
        price_input, price_output = map(Fraction, self.price(model))
        return math.ceil(tokens_input * price_input) + math.ceil(tokens_output * price_output)


class OneEntryForEachStep(Engine):
    """Holds a step's attempts back, and writes them as one entry."""

    def run_step(self, step):
        self.held = []
        reason = super().run_step(step)
        if self.held:
            self.write_held(reason)
        return reason

    def note_completion(self, attempt, spend):
        self.held.append((attempt, spend))

    def held_spend(self):
        return sum((spend for _, spend in self.held), Spend())

    def write_held(self, reason):
        super().note_completion(self.held[-1][0], self.held_spend())


class SummedEntryHasTheLastAttemptsTime(OneEntryForEachStep):
    """Sums the attempts' tokens and dollars into one entry, but gives the last one's time."""

    breaks = "spend.wallclock"
    also = ("spend.retries",)

    def held_spend(self):
        return replace(super().held_spend(), wallclock_ms=self.held[-1][1].wallclock_ms)


class SummedEntryIsLostWithARefusedRetry(OneEntryForEachStep):
    """Writes one entry for each step, but none when the gate stops the step between attempts."""

    breaks = "gate.keeps_work"
    also = ("spend.retries", "journal.order")

    def write_held(self, reason):
        if reason != "budget_exceeded":
            super().write_held(reason)


class SubagentsCacheIsFree(Engine):
    """Counts cached input for the first model in Claude's result, and for no other."""

    breaks = "usage.cached"

    def claude_usages(self, result):
        first, *others = super().claude_usages(result)
        return [first, *([fresh, 0, 0, output] for fresh, _, _, output in others)]


# The gate


class AgentsNeedSomethingLeft(Engine):
    """Hands an agent what is left of a token limit, and so refuses it when that is exactly 0."""

    breaks = "gate.equality"
    also = ("gate.under", "gate.zero")

    def refuses(self, step, number):
        nothing_left = step["type"] == "agent" and self.limit.tokens == self.used("tokens")
        return nothing_left or super().refuses(step, number)


class RetryIsRefusedOnAForecast(Engine):
    """Refuses a retry if a second attempt as dear as the failed one would pass the limit."""

    breaks = "gate.under"
    also = ("gate.equality",)

    def refuses(self, step, number):
        if number > 1 and self.limit.microdollars is not None:
            forecast = self.used("microdollars") + self.charges[-1].spend.microdollars
            if forecast > self.limit.microdollars:
                return True
        return super().refuses(step, number)


class FinalAttemptIsOutsideTheLoop(Engine):
    """Gates every attempt of a step but the last retry that it is allowed."""

    breaks = "gate.before_retry"

    def refuses(self, step, number):
        return not 1 < number == self.retries(step) + 1 and super().refuses(step, number)


class MidnightResetsARunLimit(Engine):
    """Turns the day under every header, so a run that passes midnight gets its limit again."""

    breaks = "gate.exceeded"
    also = ("gate.dimensions", "gate.equality", "gate.refusal")

    def totals(self):
        return self.day_total()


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


# Windows


class DayKeyCarriesTheOffset(Engine):
    """Keys a day by its date and UTC offset, so a change of clocks splits the day in two."""

    breaks = "window.local_midnight"
    also = ("window.day",)

    def day_of(self, at_ms):
        return self.local_time(at_ms).strftime("%Y-%m-%d%z")


class DaysAreKeptInSevenSlots(Engine):
    """Keeps a total for each weekday and never empties it, so spend comes back a week later."""

    breaks = "window.local_midnight"
    also = ("gate.under",)

    def day_of(self, at_ms):
        return self.local_time(at_ms).weekday()


class DayEndsASecondEarly(Engine):
    """Loads the charges up to 23:59:59.000, and so loses those in the day's last second."""

    breaks = "window.local_midnight"
    also = ("window.day", "window.day_admission")

    def counts(self, charge):
        late = self.local_time(charge.at_ms).time() == time(23, 59, 59) and charge.at_ms % 1000
        return not late and super().counts(charge)


class RunThatNeverStartsSavesZero(Engine):
    """A run refused before its first step saves its own empty total over the day's."""

    breaks = "window.day"
    also = ("window.day_admission",)

    def finish(self, reason):
        super().finish(reason)
        if reason == "budget_exceeded" and self.run_total == Spend() and not self.crossing_step:
            self.store(Charge(self.flow_name, self.now_ms(), repr(self.limit), -self.day_total()))


class FatalAttemptAfterRetriesIsNotStored(Engine):
    """When a step runs out of retries, its last attempt is journaled but left out of the day."""

    breaks = "spend.retries"
    also = ("window.day", "window.day_admission", "window.durable")

    def settle(self, attempt, spend):
        self.fatal = not attempt.ok and 1 < attempt.number == self.retries(attempt.step) + 1
        super().settle(attempt, spend)

    def store(self, charge):
        if not self.fatal:
            super().store(charge)


class FlowNameIsALikePattern(Engine):
    """Finds a flow's charges as SQL's LIKE would, so "daily_sync" also pays for "daily-sync"."""

    breaks = "window.per_flow"

    def counts(self, charge):
        pattern = re.escape(self.flow_name).replace("_", ".").replace("%", ".*")
        return re.fullmatch(pattern, charge.flow) is not None


class KeepsAWorkingFile(Engine):
    """Also notes the charges of the run in hand, in a file that only a kill leaves behind."""

    def working_path(self):
        return self.world.state_dir / "working.jsonl"

    def take_leftovers(self):
        path = self.working_path()
        lines = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
        path.unlink(missing_ok=True)
        return [Charge.from_line(line) for line in lines]

    def book(self, spend):
        super().book(spend)
        with self.working_path().open("a", encoding="utf-8") as working:
            working.write(self.charges[-1].to_line())

    def finish(self, reason):
        super().finish(reason)
        self.working_path().unlink(missing_ok=True)


class RecoveryReplaysAKilledRun(KeepsAWorkingFile):
    """After a kill, books the broken run's charges again, though they were already stored."""

    breaks = "window.durable"
    also = ("window.day", "gate.under")

    def begin(self):
        for charge in self.take_leftovers():
            self.store(charge)
        super().begin()


class RunInheritsAKilledRunsTotal(KeepsAWorkingFile):
    """Under a run limit, the first run after a kill starts from the broken run's total."""

    breaks = "window.run"
    also = ("gate.under",)

    def begin(self):
        super().begin()
        left = [charge.spend for charge in self.take_leftovers() if self.counts(charge)]
        self.run_total = sum(left, Spend())


class RunNumbersStartAgainAfterARestart(Engine):
    """Skips a charge whose run number and step are stored already, and numbers runs in memory."""

    breaks = "window.durable"
    also = ("window.day", "window.day_admission")

    def begin(self):
        with volatile_path(self.world).open("ab") as runs:
            runs.write(b".")
            self.run_number = runs.tell()
        super().begin()
        self.stored_keys = {charge.limit for charge in self.load()}

    def settle(self, attempt, spend):
        self.key = repr((self.flow_name, self.run_number, attempt.step["id"], attempt.number))
        super().settle(attempt, spend)

    def store(self, charge):
        if self.key not in self.stored_keys:
            super().store(replace(charge, limit=self.key))


class RestartRestoresOnlyTheLatestFlow(Engine):
    """After a restart, only the flow that was charged last still has its day's total."""

    breaks = "window.durable"
    also = ("window.day", "window.day_admission")

    def begin(self):
        if not volatile_path(self.world).exists():
            volatile_path(self.world).touch()
            charges = self.load()
            kept = [charge.to_line() for charge in charges if charge.flow == charges[-1].flow]
            self.ledger_path().write_text("".join(kept), encoding="utf-8")
        super().begin()


# The journal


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


class ReaderJudgesTheFormatByTheFirstStep(Engine):
    """Takes a journal whose first step has no `spend` to have none at all."""

    breaks = "journal.older_writer"

    def spends_in(self, entries):
        completed = [entry for entry in entries if entry["type"] == "step.completed"]
        return super().spends_in(completed) if completed and "spend" in completed[0] else []
