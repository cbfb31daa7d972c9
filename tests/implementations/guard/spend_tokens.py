"""Guards that break `spend.tokens`."""

from dataclasses import replace

from .guard import Guard, GuardAdapter


class GuardReportsOnlyInputTokens(GuardAdapter):
    """Gates on all tokens, but leaves output out of `spent()`."""

    breaks = "spend.tokens"

    class Subject(Guard):
        def spent(self):
            return super().spent() | {"tokens": self.totals().tokens_input}


class GuardTakesOutputAloneAsAFragment(GuardAdapter):
    """Counts no tokens for a charge that has output but no input, though it counts the dollars."""

    breaks = "spend.tokens"
    also = ("spend.retries", "gate.dimensions", "gate.equality", "gate.zero")

    class Subject(Guard):
        def measure(self, usage):
            spend = super().measure(usage)
            return spend if usage.tokens_input else replace(spend, tokens_output=0)
