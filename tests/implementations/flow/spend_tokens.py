"""Flow engines that break `spend.tokens`."""

from .engine import Engine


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


class NoOutputMeansNoUsage(Engine):
    """Takes an attempt with no output tokens as one that reported nothing."""

    breaks = "spend.tokens"

    def count_tokens(self, attempt):
        return super().count_tokens(attempt) if attempt.tokens_output else (0, 0)


class InputIsCappedAtTheContextWindow(Engine):
    """Takes more than a million input tokens in an attempt as a misreport, and caps the count."""

    breaks = "spend.tokens"

    def count_tokens(self, attempt):
        return min(attempt.tokens_input, 1_000_000), attempt.tokens_output
