"""Guards that break `spend.tokens`."""

from dataclasses import replace

from ..meter import Spend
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


class EqualChargesInOneSecondAreDuplicates(GuardAdapter):
    """Drops a charge as a repeat if one with its model and counts came in the same second."""

    breaks = "spend.tokens"
    also = ("spend.dollars", "spend.retries", "gate.exceeded", "gate.keeps_work", "gate.exact")

    class Subject(Guard):
        last_key = None

        def measure(self, usage):
            key = self.now_ms() // 1000, usage.model, usage.tokens_input, usage.tokens_output
            repeated, self.last_key = key == self.last_key, key
            return Spend(wallclock_ms=usage.wallclock_ms) if repeated else super().measure(usage)
