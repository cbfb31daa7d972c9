"""Flow engines that break `spend.present`."""

from .engine import Engine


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


class TinyDollarsAreWrittenAsText(Engine):
    """Avoids an exponent by writing a step's dollars as a string when they are below $0.0001."""

    breaks = "spend.present"
    also = ("spend.dollars",)

    def completion_fields(self, attempt, spend):
        fields = super().completion_fields(attempt, spend)
        dollars = fields["spend"]["dollars"]
        if "e-" in repr(dollars):
            fields["spend"]["dollars"] = f"{dollars:.6f}"
        return fields
