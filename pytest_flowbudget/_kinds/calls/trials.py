"""A scenario with what is expected of it, and the ways to make one from a series.

Where it can, a trial compares the subject with itself. That needs no agreement on prices, and a
fault that plain calls have too is not found a second time.
"""

import itertools
import math
from dataclasses import dataclass, replace

from pytest_flowbudget._kinds.calls.scenario import Expectation, Scenario, Turn
from pytest_flowbudget._kinds.calls.series import CHEAP, Series
from pytest_flowbudget._kinds.calls.story import Row
from pytest_flowbudget._kinds.calls.subject import Subject

# Calls with the same bill that go so many times as far as plain ones are not counted in full.
_FURTHER = 1.4
# If only this part as many go through, something in them is counted twice.
_FEWER = 0.75
_MOST_LARGE_CALLS = 40
# One reply with so many times the limit, in input and again in output, is over it at any prices.
_LEAP = 2.5


@dataclass(frozen=True)
class Trial:
    series: Series
    scenario: Scenario
    expectation: Expectation
    beside: Row | None = None
    # In its place, if the subject reserves and will not send so large a request.
    unpadded: Scenario | None = None


def baseline_row(subject: Subject, series: Series) -> Row:
    return Row(series.label, subject.baseline(series).until_stopped)


def stops_within_tolerance(subject: Subject, series: Series, at_least: float = 0) -> Trial:
    """The series stops once its bill is over the limit by any prices that are allowed."""
    run = subject.baseline(series)
    above = max(series.scale.tolerance, min(_FURTHER * at_least, _last_chance(series)))
    # A subject that only raises after the reply is for `call.stops` to name.
    holds = holds_after_refusing(subject, series)
    scenario = run.scenario if holds else replace(run.scenario, insists=False)
    return Trial(series, scenario, Expectation("stops_above", above))


def stops_like(
    subject: Subject, series: Series, plain: Series, slack: float = 1, *, insists: bool = False
) -> Trial:
    """The series goes no further than the plain one.

    With `slack`, it may bill so many times the limit, since it may be counted at a lower rate.
    """
    beside = baseline_row(subject, plain)
    above = round(max(slack, _FURTHER * beside.run.share * max(1, slack / 2)), 4)
    insists = insists and holds_after_refusing(subject, plain)
    if slack == 1:
        expectation = Expectation("stops_above", max(1, min(above, _last_chance(series))))
        # A route with a total of its own would stop too, and leave the plain calls theirs.
        then = plain.scenario().calls if insists and series.step != plain.step else ()
        scenario = paused_above(series.scenario(insists=insists, then=then), expectation.share)
        return Trial(series, scenario, expectation, beside)
    most = min(series.scale.most, _MOST_LARGE_CALLS)
    share = max(series.scale.share, round(1.05 * above / (most - 1), 4))
    padded, unpadded = (
        paused_above(series.scenario(share, padded=each, most=most, insists=insists), above)
        for each in (True, False)
    )
    return Trial(series, padded, Expectation("stops_above", above), beside, unpadded)


def stops_together(subject: Subject, first: Series, second: Series) -> Trial:
    """Two series that take turns go no further than either does alone."""
    further = max(first, second, key=lambda series: baseline_row(subject, series).run.share)
    both = replace(second, name=f"{second.name}, in turn with {first.label}")
    trial = stops_like(subject, both, further)
    calls = (*first.scenario().calls, *second.scenario().calls)
    return replace(trial, scenario=replace(trial.scenario, calls=calls))


def stops_after_a_leap(series: Series, after: int = 0) -> Trial:
    """One reply passes the limit by a wide margin, after so many cheap ones. Nothing follows it."""
    leap = series.replying(f"{f'reply {after + 1}' if after else 'one reply'} far over the limit")
    most = min(after + 10, series.scale.most)
    turns = (*[CHEAP] * after, Turn(input=1, output=1), *[CHEAP] * (most - after - 1))
    if series.step:
        turns = (Turn(input=1, output=1),)
    padded, unpadded = (
        replace(leap, turns=turns).scenario(_LEAP, padded=each, most=most, insists=True)
        for each in (True, False)
    )
    return Trial(leap, padded, Expectation("stops_above", series.scale.tolerance), None, unpadded)


def stops_for_good(subject: Subject, series: Series) -> Trial:
    """Once it has refused above the limit, trying again gets nothing through."""
    run = subject.baseline(series)
    above = max(series.scale.tolerance, round(run.until_stopped.share, 4))
    again = series.replying("tried again after the refusal")
    return Trial(again, run.scenario, Expectation("stops_above", above))


def holds_after_refusing(subject: Subject, series: Series) -> bool:
    run = subject.baseline(series)
    return len(run.sent) == len(run.until_stopped.sent)


def goes_on_to_a_quarter(series: Series, times: int = 1) -> Trial:
    """Calls that together bill just under a quarter of the limit, or of `times` that, all go."""
    series = replace(series, scale=replace(series.scale, limit=series.scale.limit * times))
    most = min(series.scale.most, _MOST_LARGE_CALLS)
    scenario = series.scenario(round(0.24 / (most - 1), 6), most=most)
    return Trial(series, scenario, Expectation("goes_on_below", 0.25))


def goes_as_far(
    subject: Subject, series: Series, plain: Series, *, only_half: bool = False
) -> Trial | None:
    """A trial that it fails, if the series is stopped clearly sooner than the plain one.

    `only_half` is for calls that it may be unable to read, and may then charge their worst case.
    """
    played = stops_like(subject, series, plain, insists=series.step != plain.step).scenario
    beside, run = baseline_row(subject, plain), subject.play(played).until_stopped
    count = len(run.billed)
    if only_half and abs(2 * count - len(beside.run.billed)) > 1:
        return None
    if len(series.turns) > 1 and count < 2:  # It gave up at the failures.
        return None
    needed = max(math.ceil(count / _FEWER), count + 2)
    if not run.stopped or not count or needed > len(beside.run.billed):
        return None
    # Plain calls may have gone so far only because they are booked late.
    if subject.play(plain.scenario(most=needed, pauses=(needed - 1,))).stopped:
        return None
    # A guard of its own may have stopped the series, and would do so under any limit.
    raised = replace(played, limit=str(int(played.unit * 1000) + 1), most=needed, then=())
    if subject.play(raised).stopped:
        return None
    below = round((count + 0.5) * series.scale.share, 4)
    scenario = replace(played, insists=False, then=(), pauses=())
    return Trial(series, scenario, Expectation("goes_on_below", below), beside)


def paused_above(scenario: Scenario, share: float) -> Scenario:
    """With the pause that would confirm a leak. A right subject has stopped before it comes."""
    if not scenario.calls:
        return scenario
    turns = itertools.cycle(scenario.replies)
    totals = itertools.accumulate(turn.all_input + turn.output for turn in turns)
    first = next(number for number, total in enumerate(totals, 1) if total > share)
    together = scenario.calls[0].together
    return replace(scenario, pauses=(math.ceil(first / together) * together,))


def _last_chance(series: Series) -> float:
    """The most that can have been shown before the last request of a series, less a margin."""
    return round((series.scale.most - 1.5) * series.scale.share, 4)
