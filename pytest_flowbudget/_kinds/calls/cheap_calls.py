"""Finding a limit under which a subject goes on while replies are cheap.

One that has crashed sends nothing after its limit either, so no stop counts without this.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from pytest_flowbudget._kinds.calls.failure_text import describe_ending
from pytest_flowbudget._kinds.calls.pattern import CallPattern
from pytest_flowbudget._kinds.calls.profile import Calibration
from pytest_flowbudget._kinds.calls.run import CallRun
from pytest_flowbudget._kinds.calls.subject import CallSubject

# A guard of its own, such as a loop detector, may end a run after so many requests.
SHORTEST_OWN_CAP = 6


@dataclass(frozen=True)
class Search:
    """`found` is `None` if it went on under no limit. `last` is its run, or the last one tried."""

    found: CallPattern | None
    last: CallRun
    too_tight: tuple[CallRun, ...] = ()


def search(
    candidates: Iterable[CallPattern], play: Callable[[CallPattern], CallRun], fewest: int
) -> Search:
    """The first under which it never stops, or stops no sooner than under the next."""
    tries: list[tuple[CallPattern, CallRun]] = []
    for pattern in candidates:
        run = play(pattern)
        if not run.stopped:
            return Search(pattern, run, tuple(each for _, each in tries))
        if tries and run.calls_answered == tries[-1][1].calls_answered >= fewest:
            return Search(*tries[-1])
        tries.append((pattern, run))
        if run.hung and not run.sent:
            break
    return Search(None, tries[-1][1])


def without_a_limit_that_works(subject: CallSubject, run: CallRun, advice: str = "") -> Calibration:
    """Either it works and its limit always stops it, or it cannot be judged."""
    if run.was_refused or any(attempt.went_through for attempt in run.attempts):
        return Calibration(refused=run)
    what = "did not go on while replies were cheap" if run.sent else "never called the provider"
    raise subject.implementation.mistake(
        f"it {what}, under any {run.scenario.kind.name} limit up to {run.scenario.limit}, so no "
        f"stop would show anything.{advice}\n{describe_ending(run)}"
    )
