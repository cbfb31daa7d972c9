"""Flow engines that break `gate.exceeded`."""

from .engine import Engine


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


class RefusedRetryIsAFailure(Engine):
    """Ends in `step_failed` when the gate refuses a retry."""

    breaks = "gate.exceeded"
    also = ("gate.before_retry", "gate.refusal")

    def run_step(self, step):
        reason = super().run_step(step)
        cut_short = reason and self.journal[-1].get("status") == "failed"
        return "step_failed" if cut_short else reason


class ClosingCommandAlwaysRuns(Engine):
    """Treats a deterministic last step after an agent step as clean-up that needs no gate."""

    breaks = "gate.exceeded"

    def refuses(self, step, number):
        steps = self.flow["steps"]
        ending = [each["type"] for each in steps[-2:]]
        closing = step is steps[-1] and ending == ["agent", "deterministic"]
        return not (closing and number == 1) and super().refuses(step, number)


class MidnightResetsARunLimit(Engine):
    """Turns the day under every header, so a run that passes midnight gets its limit again."""

    breaks = "gate.exceeded"
    also = ("gate.dimensions", "gate.equality", "gate.refusal")

    def totals(self):
        return self.day_total()


class WrapUpStepsRunRegardless(Engine):
    """Once no model step is left, asks the gate about wallclock alone."""

    breaks = "gate.exceeded"

    def refuses(self, step, number):
        steps = self.flow["steps"]
        if any(map(self.model_of, steps[steps.index(step) :])):
            return self.exceeded()
        return "wallclock_ms" in self.dimensions() and self.passed("wallclock_ms")
