"""Engines that faults of more than one requirement build on."""

from ..meter import Charge, Spend
from .engine import Engine


class FreeWhenUnchecked(Engine):
    """The base of the faults that let an unpriced model past preflight: it then costs nothing."""

    def cost(self, model, tokens_input, tokens_output):
        return super().cost(model, tokens_input, tokens_output) if self.price(model) else 0


class OneEntryForEachStep(Engine):
    """Holds a step's attempts back, and writes them as one entry."""

    def run_step(self, step):
        self.held = []
        reason = super().run_step(step)
        if self.held:
            self.write_held(reason)
        return reason

    def note_completion(self, attempt, spend):
        self.held.append((attempt, spend))

    def held_spend(self):
        return sum((spend for _, spend in self.held), Spend())

    def write_held(self, reason):
        super().note_completion(self.held[-1][0], self.held_spend())


class KeepsAWorkingFile(Engine):
    """Also notes the charges of the run in hand, in a file that only a kill leaves behind."""

    def working_path(self):
        return self.world.state_dir / "working.jsonl"

    def take_leftovers(self):
        path = self.working_path()
        lines = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
        path.unlink(missing_ok=True)
        return [Charge.from_line(line) for line in lines]

    def book(self, spend):
        super().book(spend)
        with self.working_path().open("a", encoding="utf-8") as working:
            working.write(self.charges[-1].to_line())

    def finish(self, reason):
        super().finish(reason)
        self.working_path().unlink(missing_ok=True)
