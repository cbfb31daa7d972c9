"""Right engines that treat a wait, and an attempt cut off by a kill, in different ways."""

from ..meter import Charge, Spend
from .cached import CacheEngine
from .parallel import ParallelEngine
from .resumable import JournalsItsWaits, PausingEngine, ResumableEngine


class HasEveryFeature(ParallelEngine, PausingEngine, CacheEngine):
    """The bases together: a cut-off attempt is made again, and a wait over the limit is refused."""

    legal = True
    features = {"parallel", "pause", "cache"}


class SpendsARetryOnTheKill(JournalsItsWaits):
    """Waits have entries, and a cut-off attempt is a failed one that cost nothing."""

    legal = True

    def recover(self):
        super().recover()
        for spawn in self.interrupted():
            self.close(spawn, Spend(), ok=False)


class FailsTheStepThatWasCutOff(ResumableEngine):
    """Cannot pause, and never risks doing work twice: the cut-off step fails, retries or not."""

    legal = True

    def failures_so_far(self):
        failures = super().failures_so_far()
        for spawn in self.interrupted():
            failures[spawn["id"]] = self.retries(self.step_named(spawn["id"])) + 1
        return failures


class ParksEvenOverTheLimit(PausingEngine):
    """A wait never asks the gate, so the refusal comes after the resume."""

    legal = True

    def refuses(self, step, number):
        return step["type"] != "wait" and super().refuses(step, number)


class BooksWavesAndRecoversReceipts(ParallelEngine, ResumableEngine):
    """Books each wave backwards; after a kill, an unbooked attempt fails with its saved spend."""

    legal = True
    receipt = None

    def next_ended(self):
        return [future.result() for future in reversed(self.running.values())]

    def perform(self, step, number):
        attempt = super().perform(step, number)
        receipt = Charge(self.flow_name, attempt.ended_ms, repr(self.limit), self.measure(attempt))
        self.save(receipt=receipt.to_line(), attempt=[step["id"], number])
        return attempt

    def recover(self):
        receipts = {
            tuple(record["attempt"]): Charge.from_line(record["receipt"])
            for record in self.records
            if "receipt" in record
        }
        for spawn in self.interrupted():
            self.receipt = receipts.get((spawn["id"], spawn["attempt"]))
            if self.receipt:
                self.close(spawn, self.receipt.spend, ok=False)
        self.receipt = None

    def booking_time(self, spend):
        return self.receipt.at_ms if self.receipt else self.now_ms()


class KillUsesUpAnAttempt(JournalsItsWaits):
    """An attempt that a kill cut off fails at no cost, and may so fail its step."""

    legal = True

    def recover(self):
        super().recover()
        for spawn in self.interrupted():
            self.close(spawn, Spend(), ok=False)
