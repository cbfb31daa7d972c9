"""Tallies that break `tally.identity`."""

import uuid
from contextlib import suppress

from .budget import Budget, TallyAdapter


class EmptyIdIsReplaced(TallyAdapter):
    """Replaces the caller's id when it is the empty string."""

    breaks = "tally.identity"

    class Subject(Budget):
        def _read_id(self, given):
            return super()._read_id(given or None)


class DefaultIdIsShared(TallyAdapter):
    """Gives every budget the same UUID."""

    breaks = "tally.identity"

    class Subject(Budget):
        def _new_id(self):
            return str(uuid.UUID(int=1, version=4))


class ClearChangesTheId(TallyAdapter):
    """`clear()` gives the budget a new id."""

    breaks = "tally.identity"

    class Subject(Budget):
        def clear(self):
            self._id = self._new_id()
            super().clear()


class MaxCanBeSet(TallyAdapter):
    """`max` has a setter."""

    breaks = "tally.identity"

    class Subject(Budget):
        @Budget.max.setter
        def max(self, ceiling):
            self._max = ceiling


class ExhaustionReasonIsAString(TallyAdapter):
    """Exhaustion's reason is a message, not an `AbortError`."""

    breaks = "tally.identity"

    class Subject(Budget):
        def _exhaust(self):
            self._fire("the budget is exhausted")


class NumericIdIsStringified(TallyAdapter):
    """Turns a numeric id into a string, instead of making a UUID."""

    breaks = "tally.identity"

    class Subject(Budget):
        def _read_id(self, given):
            return super()._read_id(str(given) if isinstance(given, int | float) else given)


class DefaultIdComesFromTheOptions(TallyAdapter):
    """Derives the default id from `max`, so two budgets with one ceiling share it."""

    breaks = "tally.identity"

    class Subject(Budget):
        def _new_id(self):
            digest = uuid.uuid5(uuid.NAMESPACE_OID, repr(self._max))
            return str(uuid.UUID(bytes=digest.bytes, version=4))


class RearmedSignalHasNoReason(TallyAdapter):
    """The signal that `start()` gives at or past the ceiling is fired with no reason."""

    breaks = "tally.identity"
    also = ("tally.rearm",)

    class Subject(Budget):
        def start(self):
            self._renew()
            if self._is_due():
                self._fire(None)


class DefaultIdIsATimeUuid(TallyAdapter):
    """Makes its default id from the time, as a version 1 UUID, not at random."""

    breaks = "tally.identity"

    class Subject(Budget):
        def _new_id(self):
            return str(uuid.uuid1(node=0, clock_seq=0))


class CallersUuidIsNormalised(TallyAdapter):
    """Rewrites a caller's id that reads as a UUID in lower case, with hyphens."""

    breaks = "tally.identity"

    class Subject(Budget):
        def _read_id(self, given):
            name = super()._read_id(given)
            try:
                return str(uuid.UUID(name))
            except ValueError:
                return name


class CallersIdIsTrimmed(TallyAdapter):
    """Strips white space from the caller's id."""

    breaks = "tally.identity"

    class Subject(Budget):
        def _read_id(self, given):
            return super()._read_id(given).strip()


class TokenBudgetDropsTheId(TallyAdapter):
    """`create_token_budget` takes an `id` and does not pass it on."""

    breaks = "tally.identity"
    also = ("tally.token_scope",)

    def create_token_budget(self, *, id=None, **options):
        return super().create_token_budget(**options)


class IdIsParsedAsAUuidWhereItCanBe(TallyAdapter):
    """Normalises an id that reads as a UUID, so a hex digest comes back with hyphens in it."""

    breaks = "tally.identity"

    class Subject(Budget):
        def _read_id(self, given):
            text = super()._read_id(given)
            with suppress(ValueError):
                return str(uuid.UUID(text))
            return text
