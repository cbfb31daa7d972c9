"""One row of the table of blame."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from pytest_flowbudget._kinds.steps.case import Case
from pytest_flowbudget._kinds.steps.runner import ScenarioRunner
from pytest_flowbudget._kinds.steps.scenario import Scenario

Control = Callable[[Case], Iterable[Scenario]]
Requirements = tuple[str, ...]


@dataclass(frozen=True)
class Experiment:
    control: Control
    # What it names if the control cures the symptom. `None` only makes later experiments plainer.
    names: str | Callable[[ScenarioRunner, Case], Requirements] | None
    # Whether later experiments start from the control, if the symptom is still there.
    simplifies: bool = True
    # Evidence that the implementation gave the cause away, so that no control is needed.
    is_shown: Callable[[Case], bool] = lambda _: False

    def run(self, runner: ScenarioRunner, case: Case) -> tuple[bool, Case | None]:
        return (True, None) if self.is_shown(case) else try_control(runner, case, self.control)

    def requirements(self, runner: ScenarioRunner, case: Case) -> Requirements:
        named = self.names(runner, case) if callable(self.names) else (str(self.names),)
        # A spend that is missing is missing, on whichever steps.
        return (*named, *["spend.present"] * (case.finding.requirement == "spend.present"))


def try_control(runner: ScenarioRunner, case: Case, control: Control) -> tuple[bool, Case | None]:
    """Whether the control applies and cures the symptom; or else the same finding in it."""
    applies = False
    for scenario in control(case):
        if scenario != case.scenario and (result := runner.experiment(scenario)):
            applies = True
            if again := runner.case_like(result, case.finding):
                return False, again
    return applies, None
