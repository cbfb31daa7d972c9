"""Guards that are unusual but right: dollar steps."""

import math

from .bases import (
    CentsAdapter,
    CentsGuard,
)


class RoundsItsTotalDownToCents(CentsAdapter):
    """Goes on until the total is a whole cent above the limit, and reports it rounded down."""

    legal = True

    class Subject(CentsGuard):
        rounding = staticmethod(math.floor)


class RoundsItsTotalUpToCents(CentsAdapter):
    """Stops at any part of a cent above the limit, and reports the total rounded up."""

    legal = True

    class Subject(CentsGuard):
        rounding = staticmethod(math.ceil)
