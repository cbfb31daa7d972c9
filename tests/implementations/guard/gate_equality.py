"""Guards that break `gate.equality`."""

from .guard import Guard, GuardAdapter


class GuardStopsAtEqualTokens(GuardAdapter):
    """Refuses when the tokens used equal a limit other than zero, and does not declare it."""

    breaks = "gate.equality"

    class Subject(Guard):
        def passed(self, dimension):
            equal = dimension == "tokens" and self.used(dimension) == self.allowed(dimension) > 0
            return equal or super().passed(dimension)
