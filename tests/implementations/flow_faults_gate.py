"""Engines that stop too early, too late or with the wrong account of why."""

from .engine import Engine
from .meter import MILLION, Spend, to_dollars


class RefusesOnAForecast(Engine):
    """Refuses a step if spending as much as the last one again would pass the limit."""

    breaks = "gate.under"
    also = ("gate.equality", "gate.exact", "gate.keeps_work", "gate.refusal")
    shows_in_journal = True

    def used(self, dimension):
        last = self.charges[-1].spend if self.charges else Spend()
        return super().used(dimension) + getattr(last, dimension)


class KeepsATokenReserve(Engine):
    """Stops once 95% of a token limit is passed."""

    breaks = "gate.under"
    also = ("gate.dimensions", "gate.equality", "header.object", "gate.refusal")
    shows_in_journal = True

    def allowed(self, dimension):
        return super().allowed(dimension) * (0.95 if dimension == "tokens" else 1)


class StopReportedAsSuccess(Engine):
    """Stops at the right step, and calls the run a success."""

    breaks = "gate.exceeded"
    also = ("gate.refusal", "window.day_admission")

    def finish(self, reason):
        super().finish("success" if reason == "budget_exceeded" else reason)


class StopReportedAsFailure(Engine):
    """Stops at the right step, and says that a step failed."""

    breaks = "gate.exceeded"
    also = ("gate.refusal", "window.day_admission")
    shows_in_journal = True

    def finish(self, reason):
        super().finish("step_failed" if reason == "budget_exceeded" else reason)


class UngatedType(Engine):
    """The base of the faults that let one type of step start after another step has crossed."""

    ungated = None

    def refuses(self, step, number):
        exempt = step["type"] == self.ungated and number == 1 and self.crossing_step is not None
        return not exempt and self.exceeded()


class DeterministicStepSkipsTheGate(UngatedType):
    """Starts a deterministic step after the limit is passed."""

    breaks = "gate.exceeded"
    shows_in_journal = True
    ungated = "deterministic"


class AgentStepSkipsTheGate(UngatedType):
    """Starts an agent step after the limit is passed."""

    breaks = "gate.exceeded"
    shows_in_journal = True
    ungated = "agent"


class LlmStepSkipsTheGate(UngatedType):
    """Starts an llm step after the limit is passed."""

    breaks = "gate.exceeded"
    shows_in_journal = True
    ungated = "llm"


class GateSkippedAfterARetry(Engine):
    """Does not ask the gate before the step that follows a successful retry."""

    breaks = "gate.exceeded"
    also = ("spend.retries",)
    shows_in_journal = True

    def refuses(self, step, number):
        after_retry = number == 1 and self.journal[-1].get("attempt", 1) > 1
        return not after_retry and self.exceeded()


class StopsAtEqualDollars(Engine):
    """Stops when the dollars spent equal a limit other than zero."""

    breaks = "gate.equality"
    also = ("gate.exact",)
    shows_in_journal = True

    def passed(self, dimension):
        equal = dimension == "microdollars" and self.used(dimension) == self.allowed(dimension) > 0
        return equal or super().passed(dimension)


class StopsAtEqualWallclock(Engine):
    """Stops when the time spent equals a limit other than zero."""

    breaks = "gate.equality"
    shows_in_journal = True

    def passed(self, dimension):
        equal = dimension == "wallclock_ms" and self.used(dimension) == self.allowed(dimension) > 0
        return equal or super().passed(dimension)


class ForgivesOneToken(Engine):
    """Goes on when the total is one token above a limit other than zero."""

    breaks = "gate.equality"
    shows_in_journal = True

    def allowed(self, dimension):
        allowed = super().allowed(dimension)
        return allowed + 1 if dimension == "tokens" and allowed else allowed


class SumsDollarsAsFloats(Engine):
    """Adds a run's dollars as binary floats, so three charges of $0.10 are above $0.30."""

    breaks = "gate.exact"
    also = ("gate.equality",)
    shows_in_journal = True
    float_total = 0.0

    def book(self, spend):
        super().book(spend)
        self.float_total += to_dollars(spend.microdollars)

    def passed(self, dimension):
        if dimension == "microdollars" and self.limit.window == "run":
            return self.float_total > to_dollars(self.limit.microdollars)
        return super().passed(dimension)


class TruncatesAFloatLimit(Engine):
    """Gates on int(dollars * 1e6), so a limit of $2.01 is a microdollar short."""

    breaks = "gate.exact"
    also = ("gate.equality",)
    shows_in_journal = True

    def allowed(self, dimension):
        allowed = super().allowed(dimension)
        return int(to_dollars(allowed) * MILLION) if dimension == "microdollars" else allowed


class ZeroDollarsIsNoLimit(Engine):
    """Never stops under a limit of $0."""

    breaks = "gate.zero"
    shows_in_journal = True

    def passed(self, dimension):
        unset = dimension == "microdollars" and self.limit.microdollars == 0
        return not unset and super().passed(dimension)


class ZeroTokensIsNoLimit(Engine):
    """Never stops under a limit of 0 tokens."""

    breaks = "gate.zero"
    shows_in_journal = True

    def read_tokens(self, value):
        return super().read_tokens(value) or None


class ZeroRefusesTheFirstPaidStep(Engine):
    """Under a limit of $0, runs free steps but no paid one."""

    breaks = "gate.zero"
    shows_in_journal = True

    def refuses(self, step, number):
        return self.exceeded() or (self.limit.microdollars == 0 and bool(self.model_of(step)))


class ReadsOnlyOneLimit(Engine):
    """Enforces only the first of dollars, tokens and wallclock that the header sets."""

    breaks = "gate.dimensions"
    also = ("header.object",)
    shows_in_journal = True

    def exceeded(self):
        return any(map(self.passed, self.dimensions()[:1]))


class TokenLimitIgnoresOutput(Engine):
    """Holds only input against the token limit."""

    breaks = "gate.dimensions"
    also = ("header.object", "gate.equality")
    shows_in_journal = True

    def used(self, dimension):
        return super().used("tokens_input" if dimension == "tokens" else dimension)


class WallclockLimitIsPerStep(Engine):
    """Holds the longest attempt, not the sum, against the wallclock limit."""

    breaks = "gate.dimensions"
    also = ("gate.exceeded", "header.object", "gate.equality")
    shows_in_journal = True

    def used(self, dimension):
        if dimension == "wallclock_ms":
            return max((charge.spend.wallclock_ms for charge in self.charges), default=0)
        return super().used(dimension)


class CrossingStepIsDropped(Engine):
    """Writes no `step.completed` for the step that crossed."""

    breaks = "gate.keeps_work"
    also = ("journal.order", "spend.tokens", "spend.retries")
    shows_in_journal = True

    def note_completion(self, attempt, spend):
        if not self.exceeded():
            super().note_completion(attempt, spend)


class CrossingStepIsMarkedFailed(Engine):
    """Gives the step that crossed the status `failed`, although it succeeded."""

    breaks = "gate.keeps_work"

    def completion_fields(self, attempt, spend):
        fields = super().completion_fields(attempt, spend)
        return fields | {"status": "failed"} if self.exceeded() else fields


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


class RetriesSkipTheGate(Engine):
    """Asks the gate only before a step's first attempt."""

    breaks = "gate.before_retry"
    shows_in_journal = True

    def refuses(self, step, number):
        return number == 1 and self.exceeded()


class LaterRetriesSkipTheGate(Engine):
    """Asks the gate before the first retry, but not before later ones."""

    breaks = "gate.before_retry"
    shows_in_journal = True

    def refuses(self, step, number):
        return number <= 2 and self.exceeded()
