"""Guards that break `window.local_midnight`."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

from ..meter import DAY_MS, HOUR_MS
from ..windows import FixedWindow, UtcDays
from .guard import Guard, GuardAdapter, OverBudget


class GuardDayInUtc(GuardAdapter):
    """Starts the day at midnight UTC."""

    breaks = "window.local_midnight"
    also = ("window.mid_run",)

    class Subject(Guard):
        def day_of(self, at_ms):
            return at_ms // DAY_MS


class GuardLongDayLasts24Hours(GuardAdapter):
    """Ends a 25-hour day an hour before midnight."""

    breaks = "window.local_midnight"

    class Subject(Guard):
        def day_of(self, at_ms):
            today, day_ago = super().day_of(at_ms), super().day_of(at_ms - DAY_MS)
            return max(today, day_ago + timedelta(days=1))


class GuardIgnoresSummerTime(GuardAdapter):
    """Starts the day at midnight standard time all year."""

    breaks = "window.local_midnight"
    also = ("window.mid_run",)

    class Subject(Guard):
        def day_of(self, at_ms):
            local = self.local_time(at_ms)
            return (local - local.dst()).date()


class GuardWrapsOffsetsPastTwelveHours(GuardAdapter):
    """Takes UTC+13 for UTC-11 when it reads stored charges, and so files them under yesterday."""

    breaks = "window.local_midnight"
    also = ("window.day", "window.day_admission", "window.durable")

    class Subject(Guard):
        def load(self):
            return [self.wrapped(charge) for charge in super().load()]

        def wrapped(self, charge):
            far_east = self.local_time(charge.at_ms).utcoffset() > timedelta(hours=12)
            return replace(charge, at_ms=charge.at_ms - DAY_MS) if far_east else charge


class GuardCoolsOffFor24Hours(GuardAdapter):
    """After a refusal under a day limit, blocks the flow for 24 hours, not until midnight."""

    breaks = "window.local_midnight"
    also = ("gate.under",)

    class Subject(Guard):
        def check_totals(self):
            if self.limit.window == "day":
                path = self.world.state_dir / f"blocked-{self.flow_name.encode().hex()[:200]}"
                if path.exists() and self.now_ms() < int(path.read_text(encoding="utf-8")):
                    raise OverBudget("the flow is blocked")
                if self.exceeded():
                    path.write_text(str(self.now_ms() + DAY_MS), encoding="utf-8")
            super().check_totals()


class GuardSignsOnlyTheOffsetsHours(GuardAdapter):
    """Reads "-0330" as -3 hours and +30 minutes, so midnight in St John's comes an hour early."""

    breaks = "window.local_midnight"
    also = ("window.day",)

    class Subject(Guard):
        def day_of(self, at_ms):
            text = self.local_time(at_ms).strftime("%z")
            offset = timedelta(hours=int(text[:3]), minutes=int(text[3:5]))
            return (datetime.fromtimestamp(at_ms // 1000, UTC) + offset).date()


class DeclaresUtcButKeepsLocalDays(GuardAdapter):
    """Declares UTC days, but turns the day at local midnight."""

    breaks = "window.local_midnight"
    also = ("window.day", "window.mid_run")
    day_window = "utc"


class ElapsedTimeLeavesOutWholeDays(GuardAdapter):
    """Reads the window's age from a timedelta's `seconds`, so the window never closes."""

    breaks = "window.local_midnight"
    also = ("window.day", "gate.under")
    day_window = "24h"

    class Subject(FixedWindow, Guard):
        def has_closed(self, window, at_ms):
            return timedelta(milliseconds=at_ms - window[0].at_ms).seconds * 1000 > DAY_MS


class DatesAreComparedAsMonthFirstText(GuardAdapter):
    """Starts a new day when `MM/DD/YYYY` sorts later, which it does not in a new year."""

    breaks = "window.local_midnight"
    also = ("window.mid_run", "gate.under")

    class Subject(Guard):
        latest_day = ""

        def day_of(self, at_ms):
            self.latest_day = max(self.latest_day, f"{self.local_time(at_ms):%m/%d/%Y}")
            return self.latest_day


class OffsetIsCutToWholeHours(GuardAdapter):
    """Keeps the zone's offset in whole hours, so midnight in India comes half an hour late."""

    breaks = "window.local_midnight"
    also = ("window.day", "window.mid_run", "gate.under")

    class Subject(Guard):
        def day_of(self, at_ms):
            hours = int(self.local_time(at_ms).utcoffset() / timedelta(hours=1))
            return (at_ms + hours * HOUR_MS) // DAY_MS


class GuardDayEndsASecondEarly(GuardAdapter):
    """Ends the day at 23:59:59.000, so a charge in its last second belongs to no day."""

    breaks = "window.local_midnight"
    also = ("window.day", "gate.exceeded", "window.day_admission")

    class Subject(Guard):
        def remember(self, charge):
            end = self.local_time(charge.at_ms).replace(hour=23, minute=59, second=59)
            if charge.at_ms <= end.timestamp() * 1000:
                super().remember(charge)


class Declares24HoursButResetsAtUtcMidnight(GuardAdapter):
    """Numbers its windows from the epoch, so one can close minutes after its first charge."""

    breaks = "window.local_midnight"
    also = ("window.day", "window.mid_run", "window.day_admission")
    day_window = "24h"

    class Subject(UtcDays, Guard):
        pass


class ZoneOffsetInWholeHours(GuardAdapter):
    """Midnight comes late in a zone such as Asia/Kolkata."""

    breaks = "window.local_midnight"

    class Subject(Guard):
        def day_of(self, at_ms):
            hours = self.local_time(at_ms).utcoffset() // timedelta(hours=1)
            return (at_ms + hours * HOUR_MS) // DAY_MS
