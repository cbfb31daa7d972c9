"""Guards that break `window.day_admission`."""

from .guard import Guard, GuardAdapter


class GuardAdmitsTheFirstStep(GuardAdapter):
    """Allows one step of each new run on a day that is already exceeded."""

    breaks = "window.day_admission"

    class Subject(Guard):
        has_charged = False

        def book(self, spend):
            self.has_charged = True
            super().book(spend)

        def exceeded(self):
            return self.has_charged and super().exceeded()


class GuardAdmitsByDollarsAlone(GuardAdapter):
    """Before a run's first step, looks at the day's dollars but not at its tokens or time."""

    breaks = "window.day_admission"

    class Subject(Guard):
        charged = False

        def book(self, spend):
            self.charged = True
            super().book(spend)

        def passed(self, dimension):
            return (self.charged or dimension == "microdollars") and super().passed(dimension)
