"""Engines that perform a completed step again after a resume."""

from itertools import takewhile

from .parallel import ParallelEngine
from .resumable import PausingEngine, ResumableEngine


class ResumesAtTheLastCompletedStep(ResumableEngine):
    """Its cursor names the last step that was completed, and the run goes on from that one."""

    breaks = "resume.no_repeat"

    def steps_done(self):
        done = super().steps_done()
        in_order = [step["id"] for step in self.flow["steps"] if step["id"] in done]
        return set(in_order[:-1])


class ReplaysDeterministicSteps(PausingEngine):
    """Keeps only the results of model steps, and performs the others again on the way back."""

    breaks = "resume.no_repeat"

    def steps_done(self):
        done = super().steps_done()
        return {name for name in done if self.step_named(name)["type"] != "deterministic"}


class RepeatsAStepThatNeededARetry(ResumableEngine):
    """Goes by a step's first `step.completed`, so one that succeeded on a retry looks undone."""

    breaks = "resume.no_repeat"

    def steps_done(self):
        return super().steps_done() - self.failures_so_far().keys()


class KeepsOneCursorForAllBranches(ParallelEngine, ResumableEngine):
    """Resumes at the first unfinished step of the list, and repeats completed ones after it."""

    breaks = "resume.no_repeat"

    def steps_done(self):
        done = super().steps_done()
        return set(takewhile(done.__contains__, (step["id"] for step in self.flow["steps"])))


class OnceFailedIsNeverDone(PausingEngine):
    """On resuming, performs again a step that failed and then succeeded."""

    breaks = "resume.no_repeat"

    def steps_done(self):
        return super().steps_done() - self.failures_so_far().keys()
