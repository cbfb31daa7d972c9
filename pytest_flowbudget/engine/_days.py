"""Calendar days."""

from datetime import datetime, time, timedelta, tzinfo
from typing import NamedTuple


class Day(NamedTuple):
    """From one local midnight up to, but not including, the next."""

    start_ms: int
    end_ms: int


def day_around(at_ms: int, zone: tzinfo | None) -> Day:
    """The calendar day in `zone` (the machine's, if `None`): 23 or 25 hours when clocks change."""
    today = datetime.fromtimestamp(at_ms // 1000, zone).date()
    midnights = [datetime.combine(day, time(), zone) for day in (today, today + timedelta(days=1))]
    return Day(*(int(midnight.timestamp()) * 1000 for midnight in midnights))
