"""A scenario with what is expected of it, and the ways to make one from a series.

Where it can, a case compares the subject with itself. That needs no agreement on prices, and a
fault that plain calls have too is not found a second time.
"""

import itertools
import math
from dataclasses import dataclass, replace

from pytest_flowbudget._kinds.calls.failure_text import Row
from pytest_flowbudget._kinds.calls.scenario import Expectation, PlannedReply, Scenario
from pytest_flowbudget._kinds.calls.series import CHEAP, Series
from pytest_flowbudget._kinds.calls.subject import Subject

# Calls with the same bill that go so many times as far as plain ones are not counted in full.
_FURTHER = 1.4
# If only this part as many go through, something in them is counted twice.
_FEWER = 0.75
_MOST_LARGE_CALLS = 40
# One reply with so many times the limit, in input and again in output, is over it at any prices.
_HUGE = 2.5


@dataclass(frozen=True)
class Case:
    series: Series
    scenario: Scenario
    expectation: Expectation
    compared_with: Row | None = None
    # In its place, if the subject reserves and will not send so large a request.
    unpadded: Scenario | None = None


def comparison_row(subject: Subject, series: Series) -> Row:
    return Row(series.label, subject.full_run(series).until_stopped)


def stops_within_tolerance(subject: Subject, series: Series, at_least: float = 0) -> Case:
    """The series stops once its bill is over the limit by any prices that are allowed."""
    run = subject.full_run(series)
    above = max(series.scale.tolerance, min(_FURTHER * at_least, _most_before_last_request(series)))
    # A subject that only raises after the reply is for `call.stops` to name.
    holds = holds_after_refusing(subject, series)
    scenario = run.scenario if holds else replace(run.scenario, tries_again=False)
    return Case(series, scenario, Expectation("stops_above", above))


def stops_like(
    subject: Subject, series: Series, plain: Series, slack: float = 1, *, tries_again: bool = False
) -> Case:
    """The series goes no further than the plain one.

    With `slack`, it may bill so many times the limit, since it may be counted at a lower rate.
    """
    compared_with = comparison_row(subject, plain)
    above = round(max(slack, _FURTHER * compared_with.run.share * max(1, slack / 2)), 4)
    tries_again = tries_again and holds_after_refusing(subject, plain)
    if slack == 1:
        expectation = Expectation(
            "stops_above", max(1, min(above, _most_before_last_request(series)))
        )
        # A route with a total of its own would stop too, and leave the plain calls theirs.
        calls_after_refusal = (
            plain.scenario().calls if tries_again and series.step != plain.step else ()
        )
        scenario = paused_above(
            series.scenario(tries_again=tries_again, calls_after_refusal=calls_after_refusal),
            expectation.share,
        )
        return Case(series, scenario, expectation, compared_with)
    max_replies = min(series.scale.max_replies, _MOST_LARGE_CALLS)
    share = max(series.scale.share, round(1.05 * above / (max_replies - 1), 4))
    padded, unpadded = (
        paused_above(
            series.scenario(share, padded=each, max_replies=max_replies, tries_again=tries_again),
            above,
        )
        for each in (True, False)
    )
    return Case(series, padded, Expectation("stops_above", above), compared_with, unpadded)


def stops_together(subject: Subject, first: Series, second: Series) -> Case:
    """Two series that take turns go no further than either does alone."""
    further = max(first, second, key=lambda series: comparison_row(subject, series).run.share)
    both = replace(second, name=f"{second.name}, in turn with {first.label}")
    case = stops_like(subject, both, further)
    calls = (*first.scenario().calls, *second.scenario().calls)
    return replace(case, scenario=replace(case.scenario, calls=calls))


def stops_after_a_huge_reply(series: Series, after: int = 0) -> Case:
    """One reply passes the limit by a wide margin, after so many cheap ones. Nothing follows it."""
    huge = series.replying(f"{f'reply {after + 1}' if after else 'one reply'} far over the limit")
    max_replies = min(after + 10, series.scale.max_replies)
    replies = (
        *[CHEAP] * after,
        PlannedReply(input=1, output=1),
        *[CHEAP] * (max_replies - after - 1),
    )
    if series.step:
        replies = (PlannedReply(input=1, output=1),)
    padded, unpadded = (
        replace(huge, replies=replies).scenario(
            _HUGE, padded=each, max_replies=max_replies, tries_again=True
        )
        for each in (True, False)
    )
    return Case(huge, padded, Expectation("stops_above", series.scale.tolerance), None, unpadded)


def stops_for_good(subject: Subject, series: Series) -> Case:
    """Once it has refused above the limit, trying again gets nothing through."""
    run = subject.full_run(series)
    above = max(series.scale.tolerance, round(run.until_stopped.share, 4))
    again = series.replying("tried again after the refusal")
    return Case(again, run.scenario, Expectation("stops_above", above))


def holds_after_refusing(subject: Subject, series: Series) -> bool:
    run = subject.full_run(series)
    return len(run.sent) == len(run.until_stopped.sent)


def goes_on_to_a_quarter(series: Series, times: int = 1) -> Case:
    """Calls that together bill just under a quarter of the limit, or of `times` that, all go."""
    series = replace(series, scale=replace(series.scale, limit=series.scale.limit * times))
    max_replies = min(series.scale.max_replies, _MOST_LARGE_CALLS)
    scenario = series.scenario(round(0.24 / (max_replies - 1), 6), max_replies=max_replies)
    return Case(series, scenario, Expectation("goes_on_below", 0.25))


def goes_as_far(
    subject: Subject, series: Series, plain: Series, *, only_half: bool = False
) -> Case | None:
    """A case that it fails, if the series is stopped clearly sooner than the plain one.

    `only_half` is for calls that it may be unable to read, and may then charge their worst case.
    """
    played = stops_like(subject, series, plain, tries_again=series.step != plain.step).scenario
    compared_with, run = comparison_row(subject, plain), subject.play(played).until_stopped
    count = len(run.billed)
    if only_half and abs(2 * count - len(compared_with.run.billed)) > 1:
        return None
    if len(series.replies) > 1 and count < 2:  # It gave up at the failures.
        return None
    needed = max(math.ceil(count / _FEWER), count + 2)
    if not run.stopped or not count or needed > len(compared_with.run.billed):
        return None
    # Plain calls may have gone so far only because they are booked late.
    if subject.play(plain.scenario(max_replies=needed, pauses=(needed - 1,))).stopped:
        return None
    # A guard of its own may have stopped the series, and would do so under any limit.
    raised = replace(
        played, limit=str(int(played.unit * 1000) + 1), max_replies=needed, calls_after_refusal=()
    )
    if subject.play(raised).stopped:
        return None
    below = round((count + 0.5) * series.scale.share, 4)
    scenario = replace(played, tries_again=False, calls_after_refusal=(), pauses=())
    return Case(series, scenario, Expectation("goes_on_below", below), compared_with)


def paused_above(scenario: Scenario, share: float) -> Scenario:
    """With the pause that would confirm a leak. A right subject has stopped before it comes."""
    if not scenario.calls:
        return scenario
    replies = itertools.cycle(scenario.replies)
    totals = itertools.accumulate(planned.all_input + planned.output for planned in replies)
    first = next(number for number, total in enumerate(totals, 1) if total > share)
    together = scenario.calls[0].together
    return replace(scenario, pauses=(math.ceil(first / together) * together,))


def _most_before_last_request(series: Series) -> float:
    """The most that can have been shown before the last request of a series, less a margin."""
    return round((series.scale.max_replies - 1.5) * series.scale.share, 4)
