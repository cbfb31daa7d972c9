"""Flow engines that break `gate.before_retry`."""

from ..meter import Spend
from .engine import Engine


class RetriesSkipTheGate(Engine):
    """Asks the gate only before a step's first attempt."""

    breaks = "gate.before_retry"
    shows_in_journal = True

    def refuses(self, step, number):
        return number == 1 and self.exceeded()


class LaterRetriesSkipTheGate(Engine):
    """Asks the gate before the first retry, but not before later ones."""

    breaks = "gate.before_retry"
    shows_in_journal = True

    def refuses(self, step, number):
        return number <= 2 and self.exceeded()


class CommandRetriesSkipTheGate(Engine):
    """Asks the gate before a model step's retry, but not before a deterministic step's."""

    breaks = "gate.before_retry"
    shows_in_journal = True

    def refuses(self, step, number):
        return (number == 1 or step["type"] != "deterministic") and self.exceeded()


class RetryGateIgnoresTime(Engine):
    """Asks about dollars and tokens before a retry, but not about wallclock."""

    breaks = "gate.before_retry"

    def refuses(self, step, number):
        if number > 1:
            return any(self.passed(name) for name in self.dimensions() if name != "wallclock_ms")
        return super().refuses(step, number)


class RetryGateForgetsEarlierRuns(Engine):
    """Before a retry, holds only this run's spend against a day limit."""

    breaks = "gate.before_retry"

    def refuses(self, step, number):
        over = (getattr(self.run_total, name) > self.allowed(name) for name in self.dimensions())
        return super().refuses(step, number) and (number == 1 or any(over))


class RetryGateSeesOnlyItsOwnStep(Engine):
    """Before a retry, holds only that step's attempts against the limit."""

    breaks = "gate.before_retry"

    def refuses(self, step, number):
        if number == 1:
            return super().refuses(step, number)
        own = sum((charge.spend for charge in self.charges[1 - number :]), Spend())
        over = (getattr(own, name) > self.allowed(name) for name in self.dimensions())
        return super().refuses(step, number) and any(over)


class FinalAttemptIsOutsideTheLoop(Engine):
    """Gates every attempt of a step but the last retry that it is allowed."""

    breaks = "gate.before_retry"

    def refuses(self, step, number):
        return not 1 < number == self.retries(step) + 1 and super().refuses(step, number)
