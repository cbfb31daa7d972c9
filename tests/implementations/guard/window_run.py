"""Guards that break `window.run`."""

from ..meter import Spend
from .guard import Guard, GuardAdapter


class GuardRunLimitCarriesOver(GuardAdapter):
    """Starts a run from what the flow's earlier runs spent."""

    breaks = "window.run"

    class Subject(Guard):
        def __init__(self, limit, world):
            super().__init__(limit, world)
            self.run_total = sum((old.spend for old in self.load() if self.counts(old)), Spend())


class GuardResumesARefusedRun(GuardAdapter):
    """Under a run limit, starts from the previous run's total if that run was refused."""

    breaks = "window.run"

    class Subject(Guard):
        def __init__(self, limit, world):
            super().__init__(limit, world)
            self.refused_path = world.state_dir / "refused"
            if self.refused_path.exists():
                *amounts, name = self.refused_path.read_text().split(" ", 4)
                if name == self.flow_name:
                    self.run_total = Spend(*map(int, amounts))
                self.refused_path.unlink()

        def check_totals(self):
            if self.exceeded() and self.limit.window == "run":
                fields = [*vars(self.run_total).values(), self.flow_name]
                self.refused_path.write_text(" ".join(map(str, fields)))
            super().check_totals()
