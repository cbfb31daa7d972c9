"""Guards that are unusual but right: bad counts."""

from types import SimpleNamespace

from .bases import is_bad, numbers_of
from .guard import Guard, GuardAdapter


class RejectsBadNumbersWithItsOwnError(GuardAdapter):
    """Raises an ArithmeticError, at once, on a bad limit or a bad count."""

    legal = True

    class Subject(Guard):
        def check_limit(self, limit):
            if any(map(is_bad, (limit.dollars, limit.tokens, limit.wallclock_ms))):
                raise ArithmeticError("the limit is not usable")

        def check_usage(self, usage):
            if any(map(is_bad, numbers_of(usage))):
                raise ArithmeticError("the usage is not usable")


class IgnoresTheBadField(GuardAdapter):
    """Counts a bad field as zero, and charges the rest."""

    legal = True

    class Subject(Guard):
        def charge(self, usage):
            names = ("tokens_input", "tokens_output", "wallclock_ms", "dollars")
            fields = {name: getattr(usage, name) for name in names}
            fields = {name: 0 if is_bad(value) else value for name, value in fields.items()}
            super().charge(SimpleNamespace(model=usage.model, **fields))


class IgnoresTheWholeBadCharge(GuardAdapter):
    """Drops a charge with any bad field, and says nothing."""

    legal = True

    class Subject(Guard):
        def charge(self, usage):
            if not any(map(is_bad, numbers_of(usage))):
                super().charge(usage)


class RefusesEverythingAfterABadCharge(GuardAdapter):
    """No longer trusts its total after a bad charge, and refuses from then on."""

    legal = True

    class Subject(Guard):
        in_doubt = False

        def charge(self, usage):
            if any(map(is_bad, numbers_of(usage))):
                self.in_doubt = True
            else:
                super().charge(usage)

        def exceeded(self):
            return self.in_doubt or super().exceeded()
