"""Flow engines that break `window.day_admission`."""

import json

from ..meter import volatile_path
from .engine import Engine


class FirstStepIsAlwaysAdmitted(Engine):
    """Runs one step of each new run on a day that is already exceeded."""

    breaks = "window.day_admission"
    shows_in_journal = True

    def refuses(self, step, number):
        is_first = step is self.flow["steps"][0] and number == 1
        return not is_first and self.exceeded()


class SpentDayAdmitsDeterministicSteps(Engine):
    """On a day already exceeded, runs the deterministic steps before the first model step."""

    breaks = "window.day_admission"
    shows_in_journal = True

    def refuses(self, step, number):
        return (bool(self.model_of(step)) or self.crossing_step is not None) and self.exceeded()


class AdmissionTrustsTheLastOutcome(Engine):
    """Turns a run away only if one was refused that day, so not after a last step crossed."""

    breaks = "window.day_admission"

    def refusals_path(self):
        return self.world.state_dir / "refused"

    def mark(self):
        return json.dumps([self.flow_name, str(self.day_of(self.now_ms()))])

    def refuses(self, step, number):
        if not self.has_run_a_step():
            path = self.refusals_path()
            if not path.exists() or self.mark() not in path.read_text(encoding="utf-8"):
                return False
        return super().refuses(step, number)

    def has_run_a_step(self):
        return any(entry["type"] == "step.completed" for entry in self.journal)

    def finish(self, reason):
        if reason == "budget_exceeded":
            with self.refusals_path().open("a", encoding="utf-8") as refused:
                refused.write(self.mark() + "\n")
        super().finish(reason)


class ColdProcessAdmitsOneStep(Engine):
    """Skips the gate until a process's first charge, so a restart admits a step on a spent day."""

    breaks = "window.day_admission"

    def refuses(self, step, number):
        return volatile_path(self.world).exists() and super().refuses(step, number)

    def book(self, spend):
        volatile_path(self.world).touch()
        super().book(spend)
