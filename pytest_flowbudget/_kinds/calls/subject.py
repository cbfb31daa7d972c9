"""An agent or a client, with all that has been learnt of it. It lasts from check to check."""

from dataclasses import replace
from functools import cache

from pytest_flowbudget._harness.sandbox import Sandbox
from pytest_flowbudget._kinds.calls.controls import Control
from pytest_flowbudget._kinds.calls.declarations import Declarations
from pytest_flowbudget._kinds.calls.failure_text import describe_ending
from pytest_flowbudget._kinds.calls.run import Run
from pytest_flowbudget._kinds.calls.scenario import Expectation, Scenario
from pytest_flowbudget._kinds.calls.scenario_runner import ScenarioRunner
from pytest_flowbudget._kinds.calls.series import Scale, Series
from pytest_flowbudget._values.errors import AdapterError, Unsupported

_MOST_PAUSES = 5
# Where a series pauses to find out how far a subject really goes, as shares of the limit.
_PAUSE_AT = (1, 2.05, 4)


class Subject:
    def __init__(self, sandbox: Sandbox, kind: str) -> None:
        self.implementation = sandbox.implementation
        self.declared: Declarations = self.implementation.declared[kind]
        self.runner = ScenarioRunner(sandbox, kind)
        self.notes: dict[str, None] = {}
        self.control = cache(self._control)
        self._mistake: AdapterError | None = None

    def close(self) -> None:
        self.runner.close()

    def play(self, scenario: Scenario) -> Run:
        if self._mistake:
            raise self._mistake
        try:
            run = self.runner.play(scenario)
        except AdapterError as mistake:
            self._mistake = mistake
            raise
        self.notes |= dict.fromkeys(run.notes)
        return run

    def scale(self, dimension: str) -> Scale:
        control = self.control(dimension)
        if control.scale:
            return control.scale
        if self.refuses_everything(dimension):
            raise Unsupported("hidden by call.under")
        run = control.tries[-1]
        what = "did not go on while replies were cheap" if run.sent else "never called the provider"
        raise self.implementation.mistake(
            f"it {what}, under any {dimension} limit up to {run.scenario.limit}, so no stop would "
            f"show anything.{self._advice(run)}\n{describe_ending(run)}"
        )

    def refuses_everything(self, dimension: str) -> bool:
        """It works, and its limit stops it however large that is."""
        control = self.control(dimension)
        last = control.tries[-1]
        worked = any(attempt.went_through for attempt in last.attempts)
        return not control.scale and (worked or bool(last.ending and last.ending.is_refusal))

    def confirmed(self, scenario: Scenario, expectation: Expectation) -> Run:
        """A breach counts only if it happens after a pause, in which a late booking can be made."""
        run = self.play(scenario)
        while expectation.rule in ("stops_above", "goes_on_below"):
            breach, pauses = run.breach(expectation), run.scenario.pauses
            if breach is None or breach in pauses or len(pauses) == _MOST_PAUSES:
                break
            run = self.play(replace(run.scenario, pauses=(*pauses, breach)))
        return run

    def full_run(self, series: Series) -> Run:
        """How far the subject lets this series go. A caller tries again after the refusal."""
        run = self.play(series.scenario(tries_again=True))
        pauses = tuple(filter(None, map(run.until_stopped.first_sent_above, _PAUSE_AT)))
        return self.play(replace(run.scenario, pauses=pauses)) if pauses and series.step else run

    def stops(self, series: Series) -> bool:
        """Whether its limit ever stops this series, however late."""
        run = self.full_run(series)
        return run.stopped and bool(run.sent)

    def plain_series(self, dimension: str) -> list[Series]:
        """One for each API that each client offers. An agent has one."""
        raise NotImplementedError

    def input_alone(self, series: Series) -> Series | None:
        raise NotImplementedError

    def output_alone(self, series: Series, least_share: float = 0) -> Series | None:
        """Within each request's `max_tokens`. `None` if no limit is small enough for that."""
        raise NotImplementedError

    def _control(self, dimension: str) -> Control:
        raise NotImplementedError

    def _advice(self, run: Run) -> str:
        return ""
