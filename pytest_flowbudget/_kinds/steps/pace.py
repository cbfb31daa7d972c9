"""How long the kit waits for steps to start side by side. It decides only which race is tried."""

from collections import deque

_SHORTEST_WAIT_S, _LONGEST_WAIT_S = 0.02, 3.0
_FIRST_WAIT_S = 1.0
_TO_BOOK_S = 0.003


class Pace:
    """Learnt from one implementation, so that a quick one is not kept waiting."""

    def __init__(self) -> None:
        # An engine with a small pool keeps the kit waiting in vain. It may do so only once.
        self.has_waited_in_vain = False
        # So many steps were in flight when no other would start, and never have there been more.
        self._pool_size: int | None = None
        self._most_in_flight = 0
        self._starts_s: deque[float] = deque([0.0], maxlen=8)
        # From a release to the next start, within which the engine has booked what was released.
        self._bookings_s: deque[float] = deque(maxlen=8)

    def note_start(self, took_s: float, in_flight: int, *, follows_a_release: bool) -> None:
        if in_flight > self._most_in_flight:
            self._most_in_flight, self._pool_size = in_flight, None
        self._starts_s.append(took_s)
        if follows_a_release:
            self._bookings_s.append(took_s)

    def note_full(self, in_flight: int) -> None:
        if in_flight == self._most_in_flight:
            self._pool_size = in_flight

    def is_full(self, in_flight: int) -> bool:
        return in_flight == self._pool_size

    def for_a_start_s(self, *, is_expected: bool) -> float:
        """`is_expected` is false for a step that a right engine would refuse."""
        is_patient = is_expected and not self.has_waited_in_vain
        shortest_s = _FIRST_WAIT_S if is_patient else _SHORTEST_WAIT_S
        return min(max(shortest_s, 2 * max(self._starts_s)), _LONGEST_WAIT_S)

    def for_a_booking_s(self) -> float:
        return min(max(_TO_BOOK_S, min(self._bookings_s, default=0)), _LONGEST_WAIT_S)
