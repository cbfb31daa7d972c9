"""Flow engines that break `spend.deterministic`."""

from .engine import Engine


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


class FailedCommandIsUntimed(Engine):
    """Records no wallclock for a deterministic attempt that fails."""

    breaks = "spend.deterministic"
    also = ("spend.wallclock", "spend.retries")

    def duration_ms(self, attempt):
        return super().duration_ms(attempt) if attempt.model or attempt.ok else 0
