"""Tallies that break `tally.bad_options`."""

from .budget import Budget, TallyAdapter


class BadExtractorRaisesValueError(TallyAdapter):
    """Raises ValueError, not TypeError, for a `consume` that is not callable."""

    breaks = "tally.bad_options"

    class Subject(Budget):
        def _read_extractor(self, extractor):
            if not callable(extractor):
                raise ValueError("consume must be callable")
            return extractor


class IdThatIsNoStringIsRefused(TallyAdapter):
    """Raises at construction for an `id` that is given and is no string."""

    breaks = "tally.bad_options"

    class Subject(Budget):
        def _read_id(self, given):
            if given is not None and not isinstance(given, str):
                raise ValueError("id must be a string")
            return super()._read_id(given)
