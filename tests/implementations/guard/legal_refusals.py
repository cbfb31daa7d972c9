"""Guards that refuse in each way that an adapter may."""

from contextlib import suppress
from fractions import Fraction

from ..meter import MILLION, Spend
from ..variations import without
from .cached import CacheGuard, CacheGuardAdapter
from .guard import Guard, GuardAdapter, OverBudget, UnpricedModel


class PlainGuard(GuardAdapter):
    """Refuses by raising from `allows`."""

    legal = True


class GuardWithoutAllows(GuardAdapter):
    """Has no `allows`: it refuses from `charge` and from `create_guard`."""

    legal = True

    class Subject(without(Guard, "allows")):
        def __init__(self, limit, world):
            super().__init__(limit, world)
            self.check_totals()

        def charge(self, usage):
            super().charge(usage)
            self.check_totals()


class GuardThatReturnsFalse(GuardAdapter):
    """Refuses by returning False from `allows`, and never raises."""

    legal = True
    refusal_errors = ()

    class Subject(Guard):
        def allows(self, model):
            with suppress(OverBudget, UnpricedModel):
                return super().allows(model)
            return False


class GuardThatAlsoRaisesFromCharge(GuardAdapter):
    """Books the charge that crosses, then raises from `charge` as well as from `allows`."""

    legal = True

    class Subject(Guard):
        def charge(self, usage):
            super().charge(usage)
            self.check_totals()


class GuardRefusesUnpricedOnlyInCharge(GuardAdapter):
    """Allows an unpriced model, and refuses it when it is charged."""

    legal = True

    class Subject(Guard):
        def allows(self, model):
            self.check_totals()
            return True


class GuardRefusesInEveryWay(GuardAdapter):
    """Refuses from `create_guard`, then by False and by a subclass of its error in turn."""

    legal = True

    class Subject(Guard):
        class StillOverBudget(OverBudget):
            """Raised on every second refusal."""

        refusals = 0

        def __init__(self, limit, world):
            super().__init__(limit, world)
            self.check_totals()

        def allows(self, model):
            self.check_price(model)
            if not self.exceeded():
                return True
            self.refusals += 1
            if self.refusals % 2:
                return False
            raise self.StillOverBudget


class Halt(BaseException):
    """A refusal that `except Exception` does not swallow."""


class GuardWhoseRefusalIsNoException(GuardAdapter):
    """Refuses with an error derived from BaseException, so that a retry loop cannot swallow it."""

    legal = True
    refusal_errors = (Halt, UnpricedModel)

    class Subject(Guard):
        def check_totals(self):
            if self.exceeded():
                raise Halt


class GuardThatRefusesEachThingItsOwnWay(GuardAdapter):
    """Returns False for an unpriced model, raises from `charge` on tokens, and is always falsy."""

    legal = True

    class Subject(Guard):
        def __len__(self):
            return 0

        def allows(self, model):
            return self.price(model) is not None and not self.exceeded()

        def charge(self, usage):
            super().charge(usage)
            if self.limit.tokens is not None and self.passed("tokens"):
                raise OverBudget("tokens")


class AnswersWithoutRaising(CacheGuardAdapter):
    """Refuses with `False`, shuts for good on a bad count, and reports only what is limited."""

    legal = True
    refusal_errors = ()

    class Subject(CacheGuard):
        shut = False

        def allows(self, model):
            return not self.shut and self.price(model) is not None and not self.exceeded()

        def charge(self, usage):
            if self.price(usage.model) is None:
                return False
            try:
                self.check_usage(usage)
            except ValueError:
                self.shut = True
            else:
                self.book(self.measure(usage))
            return self.allows(usage.model)

        def spent(self):
            totals, report = self.totals(), {}
            if self.limit.microdollars is not None:
                report["dollars"] = Fraction(totals.microdollars, MILLION)
            if self.limit.tokens is not None or not report:
                report["tokens"] = totals.tokens
            return None if totals == Spend() else report
