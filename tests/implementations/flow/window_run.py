"""Flow engines that break `window.run`."""

from ..meter import Spend
from .bases import KeepsAWorkingFile
from .engine import Engine


class RunLimitCarriesOver(Engine):
    """Starts a run from what the flow's earlier runs spent."""

    breaks = "window.run"
    also = ("header.object",)
    shows_in_journal = True

    def begin(self):
        super().begin()
        self.run_total = sum((old.spend for old in self.load() if self.counts(old)), Spend())


class RunInheritsAKilledRunsTotal(KeepsAWorkingFile):
    """Under a run limit, the first run after a kill starts from the broken run's total."""

    breaks = "window.run"
    also = ("gate.under",)

    def begin(self):
        super().begin()
        left = [charge.spend for charge in self.take_leftovers() if self.counts(charge)]
        self.run_total = sum(left, Spend())
