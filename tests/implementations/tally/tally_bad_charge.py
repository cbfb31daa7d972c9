"""Tallies that break `tally.bad_charge`."""

import math

from .budget import Budget, TallyAdapter


class NegativeChargeIsARefund(TallyAdapter):
    """Subtracts a negative amount from the total."""

    breaks = "tally.bad_charge"

    class Subject(Budget):
        def _read_amount(self, amount):
            return amount if amount < 0 else super()._read_amount(amount)


class NanPoisonsTheTotal(TallyAdapter):
    """Adds NaN to the total, which then never reaches the ceiling."""

    breaks = "tally.bad_charge"

    class Subject(Budget):
        def _read_amount(self, amount):
            return amount if math.isnan(amount) else super()._read_amount(amount)


class RaisingExtractorRepeatsTheLastCharge(TallyAdapter):
    """Charges the previous amount again when the extractor raises."""

    breaks = "tally.bad_charge"

    class Subject(Budget):
        _amount = 0

        def consume(self, value):
            try:
                amount = self._extract(value)
            except Exception:
                self._add(self._amount)
                self._fire_if_due()
                raise
            self._amount = self._read_amount(amount)
            self._add(amount)
            self._fire_if_due()


class ChargesPastTheCeilingAreUnchecked(TallyAdapter):
    """Once exhausted, takes a short cut that adds any amount, negative or NaN."""

    breaks = "tally.bad_charge"

    class Subject(Budget):
        def _read_amount(self, amount):
            return amount if self.exhausted else super()._read_amount(amount)


class SmallRefundsSlipThrough(TallyAdapter):
    """Checks the sign of an amount's whole part, so -0.5 comes off the total."""

    breaks = "tally.bad_charge"

    class Subject(Budget):
        def _read_amount(self, amount):
            return amount if -1 < amount < 0 else super()._read_amount(amount)


class RaisingExtractorJamsTheTally(TallyAdapter):
    """Sets a busy flag with no `finally`, so after an extractor raises no charge is added."""

    breaks = "tally.bad_charge"

    class Subject(Budget):
        _busy = False

        def consume(self, value):
            if self._busy:
                return
            self._busy = True
            amount = self._extract(value)
            self._busy = False
            self._add(self._read_amount(amount))
            self._fire_if_due()


class NanUsesUpWhatIsLeft(TallyAdapter):
    """Fails closed on an amount that is not a number, by charging all that remains."""

    breaks = "tally.bad_charge"

    class Subject(Budget):
        def _read_amount(self, amount):
            return self.remaining if amount != amount else super()._read_amount(amount)
