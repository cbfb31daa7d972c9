"""What each flow has spent on each day, for each meaning of "day"."""

import math
from collections.abc import Hashable
from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

from pytest_flowbudget._values.amounts import Amounts, CostRange

DAY_MS = 86_400_000
NOTHING = Amounts()


class DaySpend:
    """One flow's spend on one day: what each header must count, and the most that any may."""

    __slots__ = ("by_header", "end_ms", "most", "overnight", "start_ms")

    def __init__(self, start_ms: float, end_ms: float) -> None:
        self.start_ms, self.end_ms = start_ms, end_ms
        # Lists in the order of `Amounts`: an audit adds to them millions of times.
        self.by_header: dict[Hashable, list[int]] = {}
        self.most = [0, 0, 0, 0]
        # Of attempts that ended on this day, in steps that began before it.
        self.overnight = NOTHING

    def totals_under(self, header: Hashable) -> list[int]:
        return self.by_header.get(header) or self.by_header.setdefault(header, [0, 0, 0, 0])

    def cost_range(self, header: Hashable) -> CostRange:
        return CostRange(Amounts(*self.totals_under(header)), Amounts(*self.most))


class Days:
    """One day that never ends, for an implementation whose clock the kit cannot set."""

    def __init__(self) -> None:
        self._days: dict[Hashable, DaySpend] = {}

    def day(self, flow: str | None, at_ms: int) -> DaySpend:
        return self._days.setdefault(flow, DaySpend(-math.inf, math.inf))

    def note_charge(self, flow: str | None, at_ms: int) -> None:
        pass


class CalendarDays(Days):
    """With no zone, the machine's."""

    def __init__(self, zone: str | None) -> None:
        super().__init__()
        self._zone = ZoneInfo(zone) if zone else None
        self._bounds = (0, 0)

    def day(self, flow: str | None, at_ms: int) -> DaySpend:
        if not self._bounds[0] <= at_ms < self._bounds[1]:
            moment = datetime.fromtimestamp(at_ms // 1000, self._zone)
            midnight = datetime.combine(moment, time(), self._zone)
            start, end = midnight.timestamp(), (midnight + timedelta(days=1)).timestamp()
            self._bounds = (int(start) * 1000, int(end) * 1000)
        key = (flow, self._bounds[0])
        return self._days.get(key) or self._days.setdefault(key, self.new_day(*self._bounds))

    def new_day(self, start_ms: int, end_ms: int) -> DaySpend:
        return DaySpend(start_ms, end_ms)


class RollingDays(Days):
    """A window opens with the first charge, and again after more than 24 hours with none."""

    def __init__(self) -> None:
        super().__init__()
        self._last_charge_ms: dict[str | None, int] = {}

    def day(self, flow: str | None, at_ms: int) -> DaySpend:
        day, last_ms = self._days.get(flow), self._last_charge_ms.get(flow, -math.inf)
        if day is None or at_ms - last_ms > DAY_MS and at_ms > day.start_ms:
            day = DaySpend(at_ms, at_ms + DAY_MS)
        elif at_ms >= day.end_ms:
            # Until a gap comes, the contract leaves every total open. So this "day" has no length.
            earlier, day = day, DaySpend(day.end_ms, day.end_ms)
            day.most = earlier.most[:]
        self._days[flow] = day
        return day

    def note_charge(self, flow: str | None, at_ms: int) -> None:
        self._last_charge_ms[flow] = at_ms
