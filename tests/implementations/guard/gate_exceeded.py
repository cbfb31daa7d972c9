"""Guards that break `gate.exceeded`."""

import math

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


class PermissionIsCachedForASecond(GuardAdapter):
    """Reuses a yes for one second, so quick steps go on after the limit is passed."""

    breaks = "gate.exceeded"
    also = ("gate.equality", "gate.zero", "gate.before_retry", "gate.dimensions")

    class Subject(Guard):
        allowed_until_ms = -math.inf

        def check_totals(self):
            if self.now_ms() >= self.allowed_until_ms:
                super().check_totals()
                self.allowed_until_ms = self.now_ms() + 1000
