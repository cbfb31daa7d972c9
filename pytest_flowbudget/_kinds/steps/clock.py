"""The world's clock: virtual, or the real one for an implementation that cannot be given one."""

import time

_LONGEST_REAL_STEP_MS = 5


class Clock:
    def __init__(self, start_ms: int, *, is_virtual: bool) -> None:
        self.is_virtual = is_virtual
        self._now_ms = start_ms

    def now_ms(self) -> int:
        return self._now_ms if self.is_virtual else time.time_ns() // 1_000_000

    def move_on(self, by_ms: int) -> None:
        self._now_ms += by_ms

    def take(self, start_ms: int, duration_ms: int) -> int:
        """Let an attempt from `start_ms` last this long. Returns how long it surely did."""
        if self.is_virtual:
            self._now_ms = max(self._now_ms, start_ms + duration_ms)
        elif duration_ms:
            duration_ms = min(duration_ms, _LONGEST_REAL_STEP_MS)
            time.sleep((duration_ms + 1) / 1000)  # One more, for clocks that round down.
        return duration_ms
