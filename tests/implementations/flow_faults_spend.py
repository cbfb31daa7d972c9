"""Engines that measure, price or record spend wrongly."""

from dataclasses import replace
from datetime import timedelta

from .engine import Engine
from .meter import MILLION, PRICES, Limit, Spend


class FreeStepHasNoSpend(Engine):
    """Leaves `spend` out of the entry of a deterministic step."""

    breaks = "spend.present"
    also = ("spend.deterministic", "spend.ungated")

    def completion_fields(self, attempt, spend):
        fields = super().completion_fields(attempt, spend)
        if not attempt.model:
            del fields["spend"]
        return fields


class SpendOmitsZeroFields(Engine):
    """Leaves a field out of a step's `spend` when it is zero."""

    breaks = "spend.present"
    also = ("spend.deterministic",)
    shows_in_journal = True

    def completion_fields(self, attempt, spend):
        kept = {name: amount for name, amount in self.spend_fields(spend).items() if amount}
        return super().completion_fields(attempt, spend) | {"spend": kept}


class NoHeaderMeansNoDollars(Engine):
    """Records $0 for every step of a flow that has no header."""

    breaks = "spend.ungated"
    also = ("spend.dollars",)
    shows_in_journal = True

    def attempt_cost(self, attempt, *tokens):
        return super().attempt_cost(attempt, *tokens) if self.has_header() else 0


class HiddenDefaultLimit(Engine):
    """Stops a flow that has no header at $100."""

    breaks = "spend.ungated"

    def begin(self):
        if not self.has_header():
            self.limit = Limit(microdollars=100 * MILLION)
        super().begin()


class RecordsRunningTotal(Engine):
    """Takes the client's running token count as the step's own."""

    breaks = "spend.tokens"
    so_far = (0, 0)

    def count_tokens(self, attempt):
        if not attempt.model:
            return 0, 0
        self.so_far = self.so_far[0] + attempt.tokens_input, self.so_far[1] + attempt.tokens_output
        return self.so_far


class AgentOutputCountedTwice(Engine):
    """Doubles the output tokens of agent steps."""

    breaks = "spend.tokens"

    def count_tokens(self, attempt):
        times = 2 if attempt.step["type"] == "agent" else 1
        return attempt.tokens_input, attempt.tokens_output * times


class PricedByFamily(Engine):
    """Prices codex-large at the first row that starts with "codex"."""

    breaks = "spend.dollars"
    shows_in_journal = True

    def price(self, model):
        return super().price("codex-medium" if model == "codex-large" else model)


class PricedPerThousand(Engine):
    """Reads the prices as dollars per thousand tokens."""

    breaks = "spend.dollars"
    shows_in_journal = True

    def cost(self, model, tokens_input, tokens_output):
        return 1000 * super().cost(model, tokens_input, tokens_output)


class RatesSwapped(Engine):
    """Charges input at the output rate, and output at the input rate."""

    breaks = "spend.dollars"
    shows_in_journal = True

    def cost(self, model, tokens_input, tokens_output):
        return super().cost(model, tokens_output, tokens_input)


class RoundedToCents(Engine):
    """Rounds each step's cost to whole cents."""

    breaks = "spend.dollars"
    shows_in_journal = True

    def cost(self, model, tokens_input, tokens_output):
        return round(super().cost(model, tokens_input, tokens_output), -4)


class TinyStepIsFree(Engine):
    """Charges nothing for a step that costs under ten microdollars."""

    breaks = "spend.dollars"
    shows_in_journal = True

    def cost(self, model, tokens_input, tokens_output):
        cost = super().cost(model, tokens_input, tokens_output)
        return cost if cost >= 10 else 0


class PricedAtTheFlowsModel(Engine):
    """Prices a step that has its own model at the flow's model."""

    breaks = "spend.dollars"
    shows_in_journal = True

    def cost(self, model, *tokens):
        flow_model = self.flow.get("model")
        return super().cost(flow_model if flow_model in PRICES else model, *tokens)


class WallclockInLocalTime(Engine):
    """Subtracts local times, so a step across a clock change is an hour out."""

    breaks = "spend.wallclock"

    def duration_ms(self, attempt):
        start, end = map(self.local_time, (attempt.started_ms, attempt.ended_ms))
        shift_ms = (end.utcoffset() - start.utcoffset()) // timedelta(milliseconds=1)
        return max(super().duration_ms(attempt) + shift_ms, 0)


class WallclockInWholeSeconds(Engine):
    """Drops the milliseconds from a model step's duration."""

    breaks = "spend.wallclock"

    def duration_ms(self, attempt):
        duration_ms = super().duration_ms(attempt)
        return duration_ms // 1000 * 1000 if attempt.model else duration_ms


class RetryTimedFromFirstAttempt(Engine):
    """Times a retry from the start of the step's first attempt."""

    breaks = "spend.wallclock"
    also = ("spend.retries",)

    def duration_ms(self, attempt):
        if attempt.number == 1:
            self.step_started_ms = attempt.started_ms
        return attempt.ended_ms - self.step_started_ms


class DeterministicStepIsUntimed(Engine):
    """Records no wallclock for a deterministic step."""

    breaks = "spend.deterministic"

    def duration_ms(self, attempt):
        return super().duration_ms(attempt) if attempt.model else 0


class DeterministicStepRepeatsLastTokens(Engine):
    """Gives a deterministic step the token counts of the model step before it."""

    breaks = "spend.deterministic"
    also = ("spend.tokens",)
    last_tokens = (0, 0)

    def count_tokens(self, attempt):
        if attempt.model:
            self.last_tokens = super().count_tokens(attempt)
        return self.last_tokens


class FailedAttemptIsFree(Engine):
    """Records no tokens and no dollars for a failed attempt."""

    breaks = "spend.retries"
    also = ("window.day",)

    def count_tokens(self, attempt):
        return super().count_tokens(attempt) if attempt.ok else (0, 0)


class RetriedAttemptIsNotCounted(Engine):
    """Journals an attempt that will be retried, but leaves it out of the totals."""

    breaks = "spend.retries"
    also = ("gate.before_retry", "window.day")
    shows_in_journal = True

    def settle(self, attempt, spend):
        if attempt.ok or attempt.number > self.retries(attempt.step):
            super().settle(attempt, spend)


class SecondRetryResetsTheRun(Engine):
    """Starts the run's totals again from zero at a step's second retry."""

    breaks = "spend.retries"
    also = ("gate.exceeded",)
    shows_in_journal = True

    def settle(self, attempt, spend):
        if attempt.number == 3:
            self.run_total = Spend()
        super().settle(attempt, spend)


class FailedAttemptsTimeIsNotCounted(Engine):
    """Leaves a failed attempt's wallclock out of the totals."""

    breaks = "spend.retries"
    also = ("gate.dimensions", "gate.refusal")
    shows_in_journal = True

    def settle(self, attempt, spend):
        super().settle(attempt, spend if attempt.ok else replace(spend, wallclock_ms=0))


class AddsAssistantEventsToResult(Engine):
    """Adds the usage on Claude's assistant events to that of the result."""

    breaks = "usage.cli"
    also = ("usage.cached",)

    def claude_counts(self, events):
        usages = [event["message"]["usage"] for event in events if event["type"] == "assistant"]
        early = [self.claude_count(*self.claude_main_loop(usage)) for usage in usages]
        return super().claude_counts(events) + early


class CodexOutputIsLost(Engine):
    """Looks for Codex's output count under the name that Chat Completions uses."""

    breaks = "usage.cli"
    also = ("usage.cached",)

    def codex_count(self, usage):
        return usage["input_tokens"], usage.get("completion_tokens", 0)


class CodexCacheCountedTwice(Engine):
    """Adds Codex's cached input to the input count that already includes it."""

    breaks = "usage.cached"

    def codex_count(self, usage):
        return usage["input_tokens"] + usage.get("cached_input_tokens", 0), usage["output_tokens"]


class ClaudeCacheReadsAreFree(Engine):
    """Leaves Claude's cache reads out of the input."""

    breaks = "usage.cached"

    def claude_count(self, fresh, cache_reads, cache_writes, output):
        return fresh + cache_writes, output


class SubagentsAreFree(Engine):
    """Reads the usage of Claude's main loop, which omits subagents."""

    breaks = "usage.cached"

    def claude_usages(self, result):
        if "usage" in result:
            return [self.claude_main_loop(result["usage"])]
        return super().claude_usages(result)
