"""Guards that break `window.per_flow`."""

from .guard import Guard, GuardAdapter


class GuardSharesTheDay(GuardAdapter):
    """Counts every flow's spend against each flow."""

    breaks = "window.per_flow"

    class Subject(Guard):
        def counts(self, charge):
            return True


class GuardFoldsTheFlowsName(GuardAdapter):
    """Compares flow names without case, so "Triage" and "triage" share a day."""

    breaks = "window.per_flow"

    class Subject(Guard):
        def counts(self, charge):
            return charge.flow.casefold() == self.flow_name.casefold()
