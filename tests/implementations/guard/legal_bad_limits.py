"""Guards that are unusual but right: bad limits."""

from .bases import TakesAnyLimit, is_bad
from .guard import GuardAdapter


class RejectsABadLimitOnFirstUse(GuardAdapter):
    """Is built with any limit, and raises an error that is no refusal when it is first asked."""

    legal = True

    class Subject(TakesAnyLimit):
        def check_totals(self):
            if any(is_bad(self.allowed(name)) for name in self.dimensions()):
                raise RuntimeError("the limit is not usable")
            super().check_totals()


class TakesABadLimitAsZero(GuardAdapter):
    """Puts zero in place of a bad limit, so one paid step gets through."""

    legal = True

    class Subject(TakesAnyLimit):
        def repair(self, amount):
            return 0 if is_bad(amount) else amount
