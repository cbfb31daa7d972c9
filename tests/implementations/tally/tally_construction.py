"""Tallies that break `tally.construction`."""

from operator import itemgetter

from .budget import Budget, TallyAdapter


class ExtractorCheckedOnFirstUse(TallyAdapter):
    """Accepts a `consume` that is not callable, and fails at the first charge."""

    breaks = "tally.construction"

    class Subject(Budget):
        def _read_extractor(self, extractor):
            return extractor


class NoneExtractorMeansIdentity(TallyAdapter):
    """Takes `consume=None` as "charge the value itself"."""

    breaks = "tally.construction"

    class Subject(Budget):
        def _read_extractor(self, extractor):
            return (
                (lambda value: value) if extractor is None else super()._read_extractor(extractor)
            )


class StringExtractorIsAFieldName(TallyAdapter):
    """Takes a `consume` that is a string as the key to charge."""

    breaks = "tally.construction"

    class Subject(Budget):
        def _read_extractor(self, extractor):
            if isinstance(extractor, str):
                return itemgetter(extractor)
            return super()._read_extractor(extractor)
