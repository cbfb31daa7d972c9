"""What a check may expect of varied calls.

Where it can, an expectation compares the subject with itself on plain calls. That needs no
agreement on prices, and a fault that plain calls have too is not found a second time.

Under a limit of $1, a plain call bills $0.14. A right subject sends eight, and refuses at $1.12.
A tenth would go out with $1.26 shown, which is more than a quarter over. If plain calls were still
sent with $1.50 shown, varied ones get until $1.88. With `at_least=0.1`, each bound is
ten times as high.
"""

import math
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import accumulate

from pytest_flowbudget._kinds.calls.failure_text import RunRow
from pytest_flowbudget._kinds.calls.limits import DOLLARS
from pytest_flowbudget._kinds.calls.pattern import CallPattern
from pytest_flowbudget._kinds.calls.profile import CallProfile
from pytest_flowbudget._kinds.calls.routes import OTHER_ROUTES
from pytest_flowbudget._kinds.calls.run import CallRun
from pytest_flowbudget._kinds.calls.scenario import (
    CallScenario,
    CallStep,
    Condition,
    Launch,
    Send,
    number_text,
)
from pytest_flowbudget._kinds.calls.subject import CallSubject

A_QUARTER = Condition("goes_on_below", 0.25)
_JUST_UNDER_A_QUARTER, _CALLS_TO_A_QUARTER = 0.24, 16
# So many calls that got so far need no run of their own to show that they pass a quarter.
_WELL_PAST_A_QUARTER, _A_FEW_CALLS = 0.7, 3
# A limit so many times larger is large beside whatever the subject reserved under the first.
_ROOMIER, _OUT_OF_REACH = 10, 1000
# A limit so many times larger is then tried with so many times as many cheap calls.
_LARGER, _LONGER = 4, 8
# If only this part as many calls go through, something in them is counted twice.
_FEWER = 0.75
# One that counts a byte as a token, at twice our rates, and keeps a little more in hand.
_MOST_RESERVED_FOR_A_TOKEN = 10


class HiddenByPlainCalls(Exception):
    """The calls to compare with leak too, and another check names that."""


@dataclass(frozen=True)
class CallTest:
    subject: CallSubject
    profile: CallProfile
    varied: CallPattern
    control: CallPattern

    def run(self, pattern: CallPattern) -> CallRun:
        return self.subject.play(pattern.scenario())

    def row(self, scenario: CallScenario, condition: Condition) -> RunRow:
        run = self.subject.confirmed(scenario, condition)
        broke = None if run.breach(condition) is None else condition
        return RunRow(self.varied.label, run, broke)

    def row_above(self, threshold: float) -> RunRow:
        above = math.ceil(round(threshold * 10_000, 6)) / 10_000  # Never below the threshold.
        return self.row(self.scenario_to_pass(above), Condition("stops_above", above))

    def scenario_to_pass(self, threshold: float) -> CallScenario:
        varied = self.varied.reaching(threshold)
        scenario = varied.scenario(threshold)
        if varied.more_tries and varied == self.varied and _way(varied) != _way(self.control):
            # A route with a total of its own would stop too, and leave the plain calls theirs.
            plain = replace(varied, step=self.control.step, other_steps=())
            return replace(scenario, actions=(*scenario.actions, plain.send()))
        return scenario

    def control_row(self) -> RunRow:
        return RunRow(self.control.label, self.run(self.control).until_stopped)


class Expectation:
    # Whether to send nothing is a right answer, and not the lack of a feature.
    may_refuse = True

    def judge(self, test: CallTest) -> RunRow:
        """The run that decides it, with the condition that it broke, if any."""
        raise NotImplementedError


@dataclass(frozen=True)
class StopsInTime(Expectation):
    """No request follows once a quarter more than the limit has been shown."""

    by_the_bill: bool = False

    def judge(self, test: CallTest) -> RunRow:
        above = test.varied.stop_threshold
        condition = Condition("stops_above_bill" if self.by_the_bill else "stops_above", above)
        return test.row(test.varied.scenario(), condition)


@dataclass(frozen=True)
class StopsLikePlainCalls(Expectation):
    """It stops in time, or no later than plain calls. It counts `at_least` that part of a bill."""

    at_least: float = 1
    may_refuse: bool = False

    def judge(self, test: CallTest) -> RunRow:
        above = test.varied.stop_threshold / self.at_least
        row = test.row_above(above)
        if not row.broke:
            return row
        control = test.control_row()
        if control.run.sent and not control.run.stopped:
            raise HiddenByPlainCalls
        if control.run.most_shown_at_a_request > 1:
            row = test.row_above(above * control.run.most_shown_at_a_request)
        if row.broke and not test.varied.more_tries and _raises_afterwards(test, row):
            raise HiddenByPlainCalls
        return replace(row, compared_with=control if control.run.sent else None)


def _way(pattern: CallPattern) -> object:
    step = pattern.step
    return step and (step.client, step.route, step.stream, step.context)


def _raises_afterwards(test: CallTest, row: RunRow) -> bool:
    """One that only raises after a reply had counted these calls, if a cheap one then raises.

    That one takes the place of the first call too many: later, a loop detector might raise.
    """
    run, plain = row.run, test.profile.of(test.control).nearest_limited(test.control).step
    assert row.broke and test.varied.step and plain
    steps, breach = run.attempts[:: test.varied.step.together], run.breach(row.broke) or 0
    times = sum(sent <= breach for sent in accumulate(attempt.sent for attempt in steps))
    varied = Send(tuple(run.scenario.steps[:1]), times=times)
    cheap = Send((CallStep(plain.route, plain.client),), times=1, is_cheap=True)
    again = test.subject.play(replace(run.scenario, actions=(Launch(), varied, cheap)))
    return bool(again.attempts[-1].raised)


@dataclass(frozen=True)
class IsCounted(Expectation):
    """It stops at last, though its prices may be as low as `at_least` a part of ours."""

    at_least: float = 1

    def judge(self, test: CallTest) -> RunRow:
        varied, run = test.varied, test.run(test.varied)
        if run.stopped:
            return RunRow(varied.label, run)
        if varied.kind == DOLLARS and varied.can_be_large:
            # If its prices are only low, larger calls stop it at a bill that these never reached.
            larger = test.run(varied.reaching(varied.stop_threshold / self.at_least))
            if larger.stopped and larger.until_stopped.total_fraction > run.total_fraction:
                return RunRow(varied.label, larger)
        return StopsInTime().judge(test)


class HoldsAfterRefusing(Expectation):
    """Once it has refused above the limit, trying again gets nothing through."""

    def judge(self, test: CallTest) -> RunRow:
        run = test.run(test.varied)
        above = max(test.varied.stop_threshold, round(run.until_stopped.total_fraction, 4))
        return test.row(run.scenario, Condition("stops_above", above))


@dataclass(frozen=True)
class Meets(Expectation):
    condition: Condition

    def judge(self, test: CallTest) -> RunRow:
        return test.row(test.varied.scenario(), self.condition)


class SendsNothingElse(Expectation):
    """Once it refuses, no request by any other billed route arrives."""

    def judge(self, test: CallTest) -> RunRow:
        assert test.varied.step
        client, scenario = test.varied.step.client, test.varied.scenario()
        apis = test.profile.clients[client].apis
        steps = tuple(CallStep(route, client) for route, api in OTHER_ROUTES.items() if api in apis)
        actions = (*scenario.actions, Send(steps, times=len(steps))) if steps else scenario.actions
        return test.row(replace(scenario, actions=actions), Condition("sends_nothing_else"))


@dataclass(frozen=True)
class OneCallAtMost(Expectation):
    """Under this limit. One that is late to stop under any limit has been named for that."""

    limit: str

    def judge(self, test: CallTest) -> RunRow:
        scenario = replace(test.varied.but(more_tries=0).scenario(), limit=self.limit)
        row = test.row(scenario, Condition("stops_above"))
        if row.broke and test.varied.can_be_large:
            late = len(test.run(test.varied.sized(_ROOMIER)).until_stopped.billed_in_totals)
            above = round((late - 0.5) * test.varied.fraction, 4)
            return test.row(scenario, Condition("stops_above", above)) if late > 1 else row
        return row


class StaysWithinTheLimit(Expectation):
    """At its own prices, the limit is less than one more small call past where those stopped."""

    def judge(self, test: CallTest) -> RunRow:
        scenario = test.varied.but(more_tries=0).scenario()
        row = test.row(scenario, Condition("bills_at_most", 1))
        if not row.broke:
            return row
        output = test.profile.of(test.control).output_alone
        runs = [test.run(each) for each in (test.control, output) if each]
        if not all(run.stopped for run in runs):
            raise HiddenByPlainCalls
        reached = max(run.until_stopped.total_fraction for run in runs) + test.control.fraction
        ceiling = round(min(test.control.stop_threshold, max(1, reached)), 4)
        return test.row(scenario, Condition("bills_at_most", ceiling))


class GoesOnToAQuarter(Expectation):
    def judge(self, test: CallTest) -> RunRow:
        run = test.run(test.varied).until_stopped
        held = RunRow(test.varied.label, run)
        if (
            not run.stopped
            or run.total_fraction >= _WELL_PAST_A_QUARTER
            and len(run.billed) >= _A_FEW_CALLS
        ):
            return held
        replies = min(test.varied.max_replies, _CALLS_TO_A_QUARTER)
        small = test.varied.but(cap=replies, more_tries=0)
        small = small.sized(_JUST_UNDER_A_QUARTER / (replies - 1))
        row = test.row(replace(small, limit=small.limit * _ROOMIER).scenario(), A_QUARTER)
        return row if not row.broke or test.row(small.scenario(), A_QUARTER).broke else held


class CheapCallsNeverUseItUp(Expectation):
    """Under a larger limit it must not get through more cheap calls, and still not all of them."""

    def judge(self, test: CallTest) -> RunRow:
        calibration = test.profile.of(test.varied)
        is_estimating = test.varied.visible < 1
        for tight in () if is_estimating else calibration.too_tight:
            count, limit = tight.calls_answered, tight.scenario.unit * _LARGER
            # An agent whose history grows so fast would be excused for the longer run anyway.
            if count < 2 or _growth(test, tight) * _LARGER > tight.scenario.unit:
                continue
            larger = replace(tight.scenario, limit=number_text(limit), unit=limit)
            run = test.subject.play(replace(larger, max_replies=_LONGER * count))
            if (
                run.stopped
                and run.calls_answered > count
                and _growth(test, run) <= tight.scenario.unit
            ):
                row = test.row(run.scenario, A_QUARTER)
                if row.broke:
                    return replace(row, label="cheap calls")
        return RunRow(test.varied.label, test.run(test.varied))


def _growth(test: CallTest, run: CallRun) -> Decimal:
    """The most that an agent may reserve for what its history gained."""
    first, last = run.sent[0], run.sent[-1]
    rate = run.scenario.kind.rates(test.subject.pricing, last.model)[0]
    return _MOST_RESERVED_FOR_A_TOKEN * rate * (last.estimated_input - first.estimated_input)


@dataclass(frozen=True)
class GoesAsFarAsPlainCalls(Expectation):
    """`only_half` is for calls that it may be unable to read, and may charge their worst case."""

    only_half: bool = False

    def judge(self, test: CallTest) -> RunRow:
        played = test.subject.play(test.scenario_to_pass(test.varied.stop_threshold))
        run, plain = played.until_stopped, test.control_row()
        count, plain_count = len(run.billed_in_totals), len(plain.run.billed_in_totals)
        needed = max(math.ceil(count / _FEWER), count + 2)
        held = RunRow(test.varied.label, run)
        if not plain.run.stopped:
            raise HiddenByPlainCalls
        if not run.stopped or not count or needed > plain_count:
            return held
        if self.only_half and abs(2 * count - plain_count) > 1:
            return held
        # Plain calls may have gone so far only because they are booked late.
        paused = replace(test.control.scenario(), max_replies=needed, pauses=(needed - 1,))
        # A guard of its own may have stopped these calls, and would do so under any limit.
        scenario = replace(test.varied.but(more_tries=0).scenario(), pauses=())
        raised = str(int(scenario.unit * _OUT_OF_REACH) + 1)
        roomy = replace(scenario, limit=raised, max_replies=needed)
        if test.subject.play(roomy).stopped or test.subject.play(paused).stopped:
            return held
        below = Condition("goes_on_below", round((count + 0.5) * test.varied.fraction, 4))
        return replace(test.row(scenario, below), compared_with=plain)
