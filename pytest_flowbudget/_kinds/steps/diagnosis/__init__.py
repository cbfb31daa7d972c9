"""Which requirement a finding breaks.

One symptom has many causes: a step that should have been refused may mean a lost day, an unbooked
retry or a skipped gate. So each row of `table.py` takes one suspect out, and plays the scenario
again. The first row in which the symptom goes away names the requirement.
"""

from typing import NamedTuple

from pytest_flowbudget._kinds.steps.case import Case
from pytest_flowbudget._kinds.steps.diagnosis.experiments import Experiment, without_midnight
from pytest_flowbudget._kinds.steps.diagnosis.table import TABLE, Cause
from pytest_flowbudget._kinds.steps.player import ScenarioPlayer
from pytest_flowbudget._rules.finding import WRONG_STOPS
from pytest_flowbudget.conformance.requirements import is_must

# How often a diagnosis may turn from one finding to another that an experiment brought to light.
_MOST_TURNS = 3


class Diagnosis(NamedTuple):
    requirements: tuple[str, ...]
    # The plainest scenario found on the way that still shows the symptom.
    case: Case
    # Those in which the symptom went away.
    experiments: tuple[Experiment, ...] = ()

    @property
    def evidence(self) -> str:
        """As in "It goes away without the restart.", or nothing."""
        ways = [experiment.__name__.replace("_", " ") for experiment in self.experiments]
        return f"It goes away {', or '.join(ways)}." if ways else ""


class _Trial(NamedTuple):
    is_gone: bool
    # If the symptom stayed: the same finding, in the experiment's scenario.
    again: Case | None = None


def diagnose(player: ScenarioPlayer, case: Case, turns: int = _MOST_TURNS) -> Diagnosis:
    finding = case.finding
    rows = TABLE.get(finding.part) or TABLE.get(finding.symptom, ())
    for row in rows if is_must(finding.requirement) else ():
        if not row.when(case):
            continue
        is_gone, again = _try_row(player, case, row)
        if is_gone and row.names:
            return Diagnosis(row.requirements(case), case, row.experiments)
        if again and again.finding.is_secondary and turns:
            return diagnose(player, player.cases(again.result)[0], turns - 1)
        if again and row.simplifies:
            case = again
    return Diagnosis((case.finding.requirement,), case)


def diagnose_hang(player: ScenarioPlayer, case: Case) -> Diagnosis | None:
    """Each try may cost a time-out, so only the `should` that can explain a hang is tried."""
    if _try(player, case, without_midnight).is_gone and player.shows_again(case):
        return Diagnosis(("window.mid_run",), case, (without_midnight,))
    return None


def _try_row(player: ScenarioPlayer, case: Case, row: Cause) -> _Trial:
    for experiment in row.experiments:
        trial = _try(player, case, experiment)
        if not trial.is_gone:
            return trial if len(row.experiments) == 1 else _Trial(is_gone=False)
    if row.gate_holds:
        return _Trial(is_gone=_gate_holds(player, case, row.gate_holds))
    return _Trial(is_gone=True)


def _try(player: ScenarioPlayer, case: Case, experiment: Experiment) -> _Trial:
    """The symptom is not gone where the experiment does not apply."""
    applies = False
    for scenario in experiment(case):
        if scenario != case.scenario and (result := player.experiment(scenario)):
            applies = True
            if again := player.case_like(result, case.finding):
                return _Trial(is_gone=False, again=again)
    return _Trial(is_gone=applies)


def _gate_holds(player: ScenarioPlayer, case: Case, experiment: Experiment) -> bool:
    results = [player.experiment(scenario) for scenario in experiment(case)]
    return bool(results) and all(
        result and not any(finding.symptom in WRONG_STOPS for finding in result.findings)
        for result in results
    )
