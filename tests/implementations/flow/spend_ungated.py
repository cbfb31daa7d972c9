"""Flow engines that break `spend.ungated`."""

from ..meter import MILLION, Limit
from .engine import Engine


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


class UngatedFailureHasNoSpend(Engine):
    """With no header, leaves `spend` out of the attempt that ends the run in failure."""

    breaks = "spend.ungated"
    also = ("spend.present", "spend.retries")

    def completion_fields(self, attempt, spend):
        fields = super().completion_fields(attempt, spend)
        if not (self.has_header() or attempt.ok) and attempt.number > self.retries(attempt.step):
            del fields["spend"]
        return fields
