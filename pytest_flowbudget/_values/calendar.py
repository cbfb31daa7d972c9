"""Times of day in a scenario's zone."""

from datetime import date, datetime
from zoneinfo import ZoneInfo

FIRST_RUN = "2026-01-15T12:00"


def epoch_ms(moment: str | datetime, zone: str) -> int:
    """ISO 8601; in the zone if it has no offset."""
    when = datetime.fromisoformat(moment) if isinstance(moment, str) else moment
    return round((when if when.tzinfo else when.replace(tzinfo=ZoneInfo(zone))).timestamp() * 1000)


def local_date(at_ms: int, zone: str) -> date:
    return datetime.fromtimestamp(at_ms // 1000, ZoneInfo(zone)).date()


def local_time(at_ms: int, zone: str) -> str:
    when = datetime.fromtimestamp(at_ms / 1000, ZoneInfo(zone))
    return when.isoformat(timespec="milliseconds" if at_ms % 1000 else "seconds")


def checked_zone(zone: str) -> str:
    try:
        ZoneInfo(zone)
    except (KeyError, ValueError, OSError):
        raise ValueError(f"{zone!r} is no IANA zone, such as 'Europe/Paris'") from None
    return zone
