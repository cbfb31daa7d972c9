"""Flow engines that break `gate.dimensions`."""

from .engine import Engine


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


class MixedHeaderTimesOnlyModelSteps(Engine):
    """Books no deterministic step when the header limits dollars or tokens as well as time."""

    breaks = "gate.dimensions"
    also = ("gate.exceeded", "gate.refusal")

    def settle(self, attempt, spend):
        if attempt.model or len(self.dimensions()) < 2:
            super().settle(attempt, spend)
