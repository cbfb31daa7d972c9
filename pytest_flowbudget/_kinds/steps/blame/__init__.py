"""Which requirement a finding breaks.

One symptom has many causes: a step that should have been refused may mean a lost day, an unbooked
retry or a skipped gate. So the experiments in `table.py` take each suspect out in turn, and play
the scenario again. The first without which the symptom goes away names the requirement.
"""

from typing import NamedTuple

from pytest_flowbudget._kinds.steps.blame import controls, special_cases
from pytest_flowbudget._kinds.steps.blame.experiment import Requirements, try_control
from pytest_flowbudget._kinds.steps.blame.table import MID_RUN, experiments_for
from pytest_flowbudget._kinds.steps.case import Case
from pytest_flowbudget._kinds.steps.runner import ScenarioRunner

# How often blame may turn from one finding to another that an experiment brought to light.
_MOST_TURNS = 3
# A requirement is never named for a feature that the implementation does not have.
_FEATURE_OF = {
    **dict.fromkeys(("window.day", "window.day_admission", "window.durable"), "day"),
    **dict.fromkeys(("window.local_midnight", "window.mid_run"), "day"),
    **dict.fromkeys(("spend.retries", "gate.before_retry"), "retries"),
}


class Blame(NamedTuple):
    requirements: Requirements
    # The plainest scenario found on the way that still shows it.
    case: Case


def blame(runner: ScenarioRunner, case: Case) -> Blame:
    named, plainest = _search(runner, case, _MOST_TURNS)
    supports = case.subject.implementation.supports
    fair = [id for id in named if id not in _FEATURE_OF or supports(_FEATURE_OF[id])]
    return Blame(tuple(dict.fromkeys(fair)) or (plainest.finding.requirement,), plainest)


def _search(runner: ScenarioRunner, case: Case, turns: int) -> Blame:
    for experiment in experiments_for(case.finding):
        is_cured, again = experiment.run(runner, case)
        if is_cured and experiment.names:
            return Blame(experiment.requirements(runner, case), case)
        if again and again.finding.is_secondary and turns:
            return _search(runner, runner.cases(again.result)[0], turns - 1)
        if again and experiment.simplifies:
            case = again
    if turns and (graver := special_cases.graver_case(runner, case)):
        if case.finding.part == "limit":
            return Blame(special_cases.misread_header(case), graver)
        return _search(runner, graver, turns - 1)
    return Blame((case.finding.requirement, *special_cases.counted_twice(case)), case)


def blame_hang(runner: ScenarioRunner, case: Case) -> Requirements:
    """Each try may cost a time-out, so only the `should` that can explain a hang is tried."""
    if controls.passes_midnight(case):
        is_cured, _ = try_control(runner, case, MID_RUN.control)
        if is_cured and runner.shows_again(case):
            return ("window.mid_run",)
    return ()
