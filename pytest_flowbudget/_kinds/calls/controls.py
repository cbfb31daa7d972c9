"""Finding a limit under which a subject goes on while replies are cheap.

One that has crashed sends nothing after its limit either, so no stop counts without this.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from decimal import ROUND_DOWN, Context, Decimal

from pytest_flowbudget._kinds.calls.run import Run
from pytest_flowbudget._kinds.calls.scenario import Scenario, Step, amount_text
from pytest_flowbudget._kinds.calls.series import CHEAP, Scale

SHARE = 0.15
TOLERANCE = {"dollars": 2.0, "tokens": 1.0}
# A guard of its own, such as a loop detector, may end a run after so many requests.
SHORTEST_OWN_CAP = 6
# Each try has so many times the first limit. A subject that reserves a call's worst case needs
# calls that are smaller beside it; one that reserves a fixed sum needs only a larger limit.
CLIENT_TRIES = ((1, SHARE), (4, 0.04), (20, 0.03), (200, 0.03), (2000, 0.03))
AGENT_TRIES = tuple((10**power, SHARE) for power in range(5))
OUTPUT_TRIES = (1, 4, 20)


@dataclass(frozen=True)
class Control:
    """`scale` is `None` if no try went on. `tries` ends with the one that did."""

    scale: Scale | None
    tries: tuple[Run, ...]


def find_scale(scales: Iterable[Scale], play: Callable[[Scale], Run], fewest: int) -> Control:
    """The first under which it never stops, or stops no sooner than under the next."""
    tries: list[Run] = []
    previous = None
    for scale in scales:
        run = play(scale)
        if not run.stopped:
            return Control(scale, (*tries, run))
        if previous and went_on(run) == went_on(tries[-1]) >= fewest:
            return Control(previous.capped(went_on(run)), tuple(tries))
        tries.append(run)
        previous = scale
        if run.hung and not run.sent:
            break
    return Control(None, tuple(tries))


def went_on(run: Run) -> int:
    """For how many calls."""
    if run.scenario.calls:
        return sum(attempt.went_through for attempt in run.attempts)
    return len(run.billed)


def raised_limits(first: Scale, tries: Iterable[tuple[int, float]]) -> list[Scale]:
    return [replace(first, limit=first.limit * times, share=share) for times, share in tries]


def cheap(scale: Scale, *calls: Step) -> Scenario:
    return Scenario(
        scale.dimension, amount_text(scale.limit), scale.limit, (CHEAP,), scale.max_replies, calls
    )


def rounded_limit(dimension: str, amount: Decimal) -> Decimal:
    """Two digits, and no finer than a token or a microdollar."""
    finest = Decimal(1 if dimension == "tokens" else "0.000001")
    return max(Context(2, ROUND_DOWN).plus(amount).quantize(finest, ROUND_DOWN), finest)
