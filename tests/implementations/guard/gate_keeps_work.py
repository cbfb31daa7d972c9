"""Guards that break `gate.keeps_work`."""

from .guard import Guard, GuardAdapter


class GuardHidesTheCrossingCharge(GuardAdapter):
    """Refuses at the right time, but leaves the charge that crossed out of `spent()`."""

    breaks = "gate.keeps_work"
    also = ("spend.tokens", "spend.dollars")

    class Subject(Guard):
        last_within = None

        def charge(self, usage):
            if not self.exceeded():
                self.last_within = super().spent()
            super().charge(usage)

        def spent(self):
            return (self.exceeded() and self.last_within) or super().spent()
