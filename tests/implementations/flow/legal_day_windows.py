"""Flow engines that are unusual but right: day windows."""

from ..windows import SlidingWindow, UtcDays
from .engine import Engine


class EngineWithUtcDays(UtcDays, Engine):
    """Turns the day at UTC midnight, as it declares."""

    legal = True
    day_window = "utc"


class EngineWithASliding24Hours(SlidingWindow, Engine):
    """Counts each charge for 24 hours."""

    legal = True
    day_window = "24h"
