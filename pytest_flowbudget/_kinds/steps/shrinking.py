"""The smallest scenario that breaks the same requirement."""

import functools
import time
from collections.abc import Callable, Iterator
from dataclasses import replace

from pytest_flowbudget._harness.shrinking import cuts, shrink
from pytest_flowbudget._kinds.steps import edits
from pytest_flowbudget._kinds.steps.case import Case
from pytest_flowbudget._kinds.steps.diagnosis import Diagnosis, diagnose
from pytest_flowbudget._kinds.steps.player import ScenarioPlayer
from pytest_flowbudget._kinds.steps.scenario import Scenario, Step

# For all the failures of one requirement. The summary shows the smallest of them.
_MOST_SECONDS = 30
_FAR = 100_000_000  # $100, which reads better than the limit that an experiment put out of reach.


def smallest(player: ScenarioPlayer, found: Diagnosis) -> Diagnosis:
    """The name is settled by now, so a slow implementation may be given a larger scenario."""
    spent_s, started = player.subject.shrinking_s.get(found.requirements, 0), time.monotonic()

    def simpler(diagnosis: Diagnosis) -> Iterator[Scenario]:
        return (each for each in _candidates(diagnosis.case) if each != diagnosis.case.scenario)

    def still_failing(scenario: Scenario) -> Diagnosis | None:
        has_time = spent_s + time.monotonic() - started < _MOST_SECONDS
        result = player.experiment(scenario) if has_time else None
        case = result and player.case_like(result, found.case.finding)
        if not case or case.finding.is_secondary:
            return None
        again = diagnose(player, case)
        return again._replace(case=case) if again.requirements == found.requirements else None

    shrunk = shrink(found, simpler, still_failing)
    player.subject.shrinking_s[found.requirements] = spent_s + time.monotonic() - started
    return shrunk


def _candidates(case: Case) -> Iterator[Scenario]:
    runs = case.scenario.runs
    is_far_below = bool(case.margins) and max(case.margins.values()) < -_FAR
    if case.run.limit and is_far_below:
        rounder = dict.fromkeys(case.margins, _FAR)
        yield from edits.with_limit(case, case.run.limit.with_amounts(rounder))
    for edit in _step_edits(case):
        yield from edits.with_steps(case, edit)
        yield from edits.with_steps_and_same_margins(case, edit)
    for index, run in enumerate(runs):
        fewer_kills = (replace(run, kill_at=None), replace(run, resume_at=run.resume_at[:-1]))
        for plainer in (replace(run, restart=False), replace(run, release=()), *fewer_kills):
            yield case.scenario.with_runs([*runs[:index], plainer, *runs[index + 1 :]])
    yield case.scenario.with_runs(replace(run, at_ms=None) for run in runs)
    yield replace(case.scenario, zone="UTC")
    if limit := case.run.limit:
        for dimension, amount in limit.amounts.items() if len(limit.amounts) > 1 else ():
            yield from edits.with_limit(case, limit.with_amounts({dimension: amount}))


def _step_edits(case: Case) -> Iterator[edits.StepEdit]:
    runs = case.scenario.runs
    places = [(index, step.id) for index, run in enumerate(runs) for step in run.steps]
    for cut in cuts(len(runs)):
        yield functools.partial(_without, [place for place in places if place[0] in cut])
    for cut in cuts(len(places)):
        yield functools.partial(_without, [places[position] for position in cut])
    token_step = case.subject.token_step
    for plainer in (
        _one_attempt,
        _one_retry_fewer,
        _as_llm,
        functools.partial(_rounder, token_step),
    ):
        yield functools.partial(_changing, plainer, places)
        for place in places if len(places) > 1 else ():
            yield functools.partial(_changing, plainer, [place])


def _without(places: list[tuple[int, str]], run: int, step: Step) -> Step | None:
    return None if (run, step.id) in places else step


def _changing(
    change: Callable[[Step], Step], places: list[tuple[int, str]], run: int, step: Step
) -> Step:
    return change(step) if (run, step.id) in places else step


def _one_attempt(step: Step) -> Step:
    return edits.succeeding(step, step.attempts[-1])


def _one_retry_fewer(step: Step) -> Step:
    attempts = step.attempts[1:] or step.attempts
    return replace(step, retries=step.retries - 1, attempts=attempts) if step.retries else step


def _as_llm(step: Step) -> Step:
    return replace(step, type="llm") if step.type == "agent" else step


def _rounder(token_step: int, step: Step) -> Step:
    def rounded(amount: int, unit: int = 1) -> int:
        digits = str(amount // unit)
        return int(digits[0].ljust(len(digits), "0")) * unit or amount

    attempts = (
        replace(
            a,
            tokens_input=a.tokens_input if a.is_cached else rounded(a.tokens_input, token_step),
            tokens_output=rounded(a.tokens_output, token_step),
            wallclock_ms=rounded(a.wallclock_ms),
        )
        for a in step.attempts
    )
    return replace(step, attempts=tuple(attempts))
