"""Guards that break `gate.exceeded`."""

from .guard import Guard, GuardAdapter, OverBudget


class GuardRefusesOnlyOnce(GuardAdapter):
    """Allows a step when it is asked again after a refusal."""

    breaks = "gate.exceeded"
    also = ("window.day_admission",)

    class Subject(Guard):
        has_refused = False

        def check_totals(self):
            if self.exceeded() and not self.has_refused:
                self.has_refused = True
                raise OverBudget


class GuardRefusesOnlyTheModelThatCrossed(GuardAdapter):
    """After a crossing, still allows a model other than the one last charged."""

    breaks = "gate.exceeded"

    class Subject(Guard):
        last_model = None

        def allows(self, model):
            if self.last_model in (None, model):
                return super().allows(model)
            self.check_price(model)
            return True

        def charge(self, usage):
            super().charge(usage)
            self.last_model = usage.model
