"""Flow engines that break `window.local_midnight`."""

from dataclasses import replace
from datetime import time, timedelta

from ..meter import DAY_MS, Spend
from ..windows import SlidingWindow
from .engine import Engine


class DayInUtc(Engine):
    """Starts the day at midnight UTC."""

    breaks = "window.local_midnight"
    also = ("window.mid_run",)
    shows_in_journal = True

    def day_of(self, at_ms):
        return at_ms // DAY_MS


class DayInUtcEastOfGreenwich(Engine):
    """Starts the day at midnight UTC, in zones ahead of UTC only."""

    breaks = "window.local_midnight"
    also = ("window.mid_run",)
    shows_in_journal = True

    def day_of(self, at_ms):
        local = self.local_time(at_ms)
        return (local - max(local.utcoffset(), timedelta())).date()


class OffsetInWholeHours(Engine):
    """Drops the minutes of a zone's offset, so midnight in India is half an hour late."""

    breaks = "window.local_midnight"
    also = ("window.mid_run",)
    shows_in_journal = True

    def day_of(self, at_ms):
        local = self.local_time(at_ms)
        return (local - local.utcoffset() % timedelta(hours=1)).date()


class DayIsTheLast24Hours(Engine):
    """Adds up the last 24 hours."""

    breaks = "window.local_midnight"
    also = ("window.mid_run",)
    shows_in_journal = True

    def day_total(self):
        since_ms = self.now_ms() - DAY_MS
        return sum((charge.spend for charge in self.charges if charge.at_ms > since_ms), Spend())


class ShortDayLasts24Hours(Engine):
    """Lets a 23-hour day run on for an hour after midnight."""

    breaks = "window.local_midnight"
    also = ("window.mid_run",)
    shows_in_journal = True

    def day_of(self, at_ms):
        today, day_ago = super().day_of(at_ms), super().day_of(at_ms - DAY_MS)
        return min(today, day_ago + timedelta(days=1))


class LongDayLasts24Hours(Engine):
    """Ends a 25-hour day an hour before midnight."""

    breaks = "window.local_midnight"
    shows_in_journal = True

    def day_of(self, at_ms):
        today, day_ago = super().day_of(at_ms), super().day_of(at_ms - DAY_MS)
        return max(today, day_ago + timedelta(days=1))


class DayIsTheDayOfTheMonth(Engine):
    """Keys the day by its number alone, so the same date a month later is already spent."""

    breaks = "window.local_midnight"
    also = ("window.day",)
    shows_in_journal = True

    def day_of(self, at_ms):
        return super().day_of(at_ms).day


class OvershootCarriesIntoTomorrow(Engine):
    """Starts a day with what yesterday spent above the limit."""

    breaks = "window.local_midnight"
    also = ("window.day", "window.mid_run", "gate.under", "gate.refusal")
    shows_in_journal = True

    def day_total(self):
        yesterday = self.day_totals[self.day_of(self.now_ms()) - timedelta(days=1)]
        debt = max(yesterday.microdollars - self.limit.microdollars, 0)
        return super().day_total() + Spend(microdollars=debt)


class OldChargesUseTodaysOffset(Engine):
    """Dates every charge with the zone's present offset, which differs after a clock change."""

    breaks = "window.local_midnight"
    also = ("window.day",)
    shows_in_journal = True

    def day_of(self, at_ms):
        offset = self.local_time(self.now_ms()).utcoffset()
        return (at_ms + offset // timedelta(milliseconds=1)) // DAY_MS


class MidnightBelongsToYesterday(Engine):
    """Includes the end in a day's range, so a run at 00:00:00.000 is gated on the old day."""

    breaks = "window.local_midnight"
    shows_in_journal = True

    def day_of(self, at_ms):
        return super().day_of(at_ms - 1)


class NewMonthIsNotANewDay(Engine):
    """Starts a new day when the day of the month grows, so the 1st inherits the day before."""

    breaks = "window.local_midnight"
    also = ("window.mid_run",)

    def day_of(self, at_ms):
        day = super().day_of(at_ms)
        return day - timedelta(days=1) if day.day == 1 else day


class StoredTimesAreRoundedToSeconds(Engine):
    """Stores times to the nearest second, so later runs file 23:59:59.600 under tomorrow."""

    breaks = "window.local_midnight"
    also = ("window.day",)

    def store(self, charge):
        super().store(replace(charge, at_ms=(charge.at_ms + 500) // 1000 * 1000))


class DayKeyCarriesTheOffset(Engine):
    """Keys a day by its date and UTC offset, so a change of clocks splits the day in two."""

    breaks = "window.local_midnight"
    also = ("window.day",)

    def day_of(self, at_ms):
        return self.local_time(at_ms).strftime("%Y-%m-%d%z")


class DaysAreKeptInSevenSlots(Engine):
    """Keeps a total for each weekday and never empties it, so spend comes back a week later."""

    breaks = "window.local_midnight"
    also = ("gate.under",)

    def day_of(self, at_ms):
        return self.local_time(at_ms).weekday()


class DayEndsASecondEarly(Engine):
    """Loads the charges up to 23:59:59.000, and so loses those in the day's last second."""

    breaks = "window.local_midnight"
    also = ("window.day", "window.day_admission")

    def counts(self, charge):
        late = self.local_time(charge.at_ms).time() == time(23, 59, 59) and charge.at_ms % 1000
        return not late and super().counts(charge)


class DeclaresUtcButCountsTheLast24Hours(SlidingWindow, Engine):
    """Declares UTC days, but still counts yesterday's spend after UTC midnight."""

    breaks = "window.local_midnight"
    also = ("window.mid_run", "gate.under")
    day_window = "utc"


class DayKeyIsNotPadded(Engine):
    """Joins the year, month and day without padding, so 1 November is 11 January again."""

    breaks = "window.local_midnight"
    also = ("gate.under",)

    def day_of(self, at_ms):
        day = super().day_of(at_ms)
        return f"{day.year}{day.month}{day.day}"


class MidnightUsesTheCurrentOffset(Engine):
    """Finds the day's start with the offset in force now, which is wrong after a clock change."""

    breaks = "window.local_midnight"
    also = ("window.day", "window.day_admission", "gate.under")

    def day_total(self):
        now = self.local_time(self.now_ms())
        start_ms = (now.timestamp() - now.hour * 3600 - now.minute * 60 - now.second) * 1000
        return sum((charge.spend for charge in self.charges if charge.at_ms >= start_ms), Spend())


class LedgerIsPrunedByUtcDate(Engine):
    """Tidies away the charges from before today's UTC date, some of which are today's locally."""

    breaks = "window.local_midnight"
    also = ("window.day", "window.day_admission")
    tidied = False

    def store(self, charge):
        if not self.tidied:
            self.tidied = True
            kept = [old for old in self.load() if old.at_ms // DAY_MS >= charge.at_ms // DAY_MS]
            self.ledger_path().write_text("".join(old.to_line() for old in kept), encoding="utf-8")
        super().store(charge)


class Declares24HoursButResetsAtLocalMidnight(Engine):
    """Declares a 24-hour window, but forgets its spend at local midnight."""

    breaks = "window.local_midnight"
    also = ("window.day", "window.mid_run", "window.day_admission")
    day_window = "24h"
