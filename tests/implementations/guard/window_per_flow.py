"""Guards that break `window.per_flow`."""

import re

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


class UnderscoreInAFlowNameIsAWildcard(GuardAdapter):
    """Finds charges as SQL's LIKE does, so `daily_report` also pays for `daily-report`."""

    breaks = "window.per_flow"
    also = ("gate.under",)

    class Subject(Guard):
        def counts(self, charge):
            pattern = ".".join(map(re.escape, self.flow_name.split("_")))
            return re.fullmatch(pattern, charge.flow) is not None


class StorageKeyDropsLettersOutsideAscii(GuardAdapter):
    """Keeps only a name's ASCII, so flows that are named in other scripts share one total."""

    breaks = "window.per_flow"
    also = ("gate.under",)

    class Subject(Guard):
        def counts(self, charge):
            return charge.flow.encode("ascii", "ignore") == self.flow_name.encode("ascii", "ignore")
