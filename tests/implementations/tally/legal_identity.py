"""Tallies that are unusual but right: identity."""

from .budget import Budget, TallyAdapter


class MakesItsIdOnFirstReading(TallyAdapter):
    """Draws a random id only when one is asked for, and keeps it from then on."""

    legal = True

    class Subject(Budget):
        def _new_id(self):
            return None

        @property
        def id(self):
            if self._id is None:
                self._id = super()._new_id()
            return self._id
