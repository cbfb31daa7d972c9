"""Guards that are unusual but right: day windows."""

from ..windows import FixedWindow, IdleWindow, UtcDays
from .guard import Guard, GuardAdapter


class GuardWithUtcDays(GuardAdapter):
    """Turns the day at UTC midnight, as it declares."""

    legal = True
    day_window = "utc"

    class Subject(UtcDays, Guard):
        pass


class ClosesTheWindow24HoursAfterItOpens(GuardAdapter):
    """Starts again from zero 24 hours after a window's first charge."""

    legal = True
    day_window = "24h"

    class Subject(FixedWindow, Guard):
        pass


class ForgetsOnlyAfter24IdleHours(GuardAdapter):
    """Each charge renews the total's expiry, so only a gap of more than 24 hours clears it."""

    legal = True
    day_window = "24h"

    class Subject(IdleWindow, Guard):
        pass
