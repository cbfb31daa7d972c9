"""An agent or a client, and the runs that it has been through. It lasts from check to check."""

from dataclasses import replace
from pathlib import Path

from pytest_flowbudget._harness.supervisor import Supervisor
from pytest_flowbudget._kinds.calls.declarations import Declarations
from pytest_flowbudget._kinds.calls.pricing import Pricing
from pytest_flowbudget._kinds.calls.profile import CallProfile
from pytest_flowbudget._kinds.calls.run import CallRun
from pytest_flowbudget._kinds.calls.scenario import CallScenario, Condition
from pytest_flowbudget._kinds.calls.scenario_runner import CallRunner
from pytest_flowbudget._kinds.calls.shared_runs import played_once
from pytest_flowbudget._values.errors import AdapterError

_MOST_PAUSES = 5
_DEPEND_ON_TIMING = ("stops_above", "stops_above_bill", "goes_on_below")


class CallSubject:
    def __init__(self, supervisor: Supervisor, kind: str, shared_folder: Path | None) -> None:
        self.implementation = supervisor.implementation
        self.kind = kind
        self.declared: Declarations = self.implementation.declared[kind]
        self.pricing = Pricing(self.implementation, self.declared.models)
        self.notes: dict[str, None] = {}
        # Likely mistakes in its adapter, which every failure repeats.
        self.hints: dict[str, None] = {}
        self.profile: CallProfile | None = None
        self._runner = CallRunner(supervisor, kind, self.pricing)
        self._shared_folder = shared_folder
        self._runs: dict[CallScenario, CallRun] = {}
        self._mistake: AdapterError | None = None

    def close(self) -> None:
        self._runner.close()

    def play(self, scenario: CallScenario) -> CallRun:
        """Checks share many scenarios, and each is played once."""
        if self._mistake:
            raise self._mistake
        if scenario not in self._runs:
            key = f"{self.implementation.name} {self.kind} {scenario}"
            try:
                run = played_once(self._shared_folder, key, lambda: self._runner.play(scenario))
            except AdapterError as mistake:
                self._mistake = mistake
                raise
            self._runs[scenario] = run
            self.notes |= dict.fromkeys(run.notes)
        return self._runs[scenario]

    def confirmed(self, scenario: CallScenario, condition: Condition) -> CallRun:
        """A breach counts only if it happens after a pause, in which a late booking can be made."""
        run = self.play(scenario)
        while condition.rule in _DEPEND_ON_TIMING:
            breach, pauses = run.breach(condition), run.scenario.pauses
            if breach is None or breach in pauses or len(pauses) == _MOST_PAUSES:
                break
            run = self.play(replace(run.scenario, pauses=(*pauses, breach)))
        return run


def subject_of(supervisor: Supervisor, kind: str, shared_folder: Path | None) -> CallSubject:
    """The same one for every check, until its kind is closed."""
    running = supervisor.implementation.running
    if kind not in running:
        running[kind] = CallSubject(supervisor, kind, shared_folder)
    subject: CallSubject = running[kind]
    return subject
