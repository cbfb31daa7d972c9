"""What a tally check is handed."""

import contextlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from pytest_flowbudget._harness.context import CheckContext, GiveUp, Replay
from pytest_flowbudget._kinds.tally.diagnosis import failure, failure_text, suspect_of_a_hang
from pytest_flowbudget._kinds.tally.model import models
from pytest_flowbudget._kinds.tally.scenario import Operation, TallyScenario, to_json
from pytest_flowbudget._kinds.tally.shrinking import TallyCase, play, smallest_case
from pytest_flowbudget._kinds.tally.subject import TallyDriver
from pytest_flowbudget._values.errors import Crash, NoVerdict
from pytest_flowbudget._values.failure import Failure

_ENOUGH_FAILING_SCENARIOS = 5


class TallyContext(CheckContext):
    def play(
        self,
        *operations: Operation,
        max: float = 100,
        consumed: float | None = None,
        fired: bool | None = None,
        **options: Any,
    ) -> None:
        """Hold the tally to the model after each operation.

        `consumed` and `fired` say what the model expects at the end.
        """
        scenario = TallyScenario(max, operations, **options)
        self.require(*scenario.features(), *([] if fired is None else ["signal"]))
        self.examine(scenario)
        if consumed is not None or fired is not None:
            _confirm(scenario, consumed, fired)

    def examine(self, scenario: TallyScenario) -> bool:
        """Whether the tally failed it."""
        self.require(*scenario.features())
        case = play(self._supervisor, scenario)
        self.observed()
        if case is None:
            return False
        if case.hung_or_exited:
            self._add(self._cause_of_hang(case))
            raise GiveUp
        seen = failure(case)
        if self.repeats(seen.requirements, lambda: play(self._supervisor, scenario)):
            self._add(failure(smallest_case(self._supervisor, case)))
        else:
            self._add(replace(seen, repeats=False))
        return True

    def _add(self, found: Failure) -> None:
        if not self._has_found(*found.requirements):
            self.failures.append(found)

    def _cause_of_hang(self, case: TallyCase) -> Failure:
        """A hang is a broken requirement only if it repeats, and goes away without its cause."""

        def hangs(scenario: TallyScenario) -> bool:
            again = play(self._supervisor, scenario)
            return bool(again and again.hung_or_exited)

        confirmed = self._supervisor.history.confirmed
        requirement, without_it = suspect_of_a_hang(case.scenario)
        if without_it and not hangs(without_it):
            key = f"{requirement}, by a hang"
            if key in confirmed or hangs(case.scenario):  # Each replay costs a time-out.
                confirmed.add(key)
                return Failure((requirement,), failure_text(case), to_json(case.scenario))
        raise NoVerdict(failure_text(case), to_json(case.scenario))

    def replay(self, scenario: TallyScenario) -> Replay:
        self.examine(scenario)
        return Replay()

    def examine_all(self, scenarios: Iterable[TallyScenario]) -> None:
        """Those that are fair to the tally, until a few have failed."""
        failed = 0
        for scenario in scenarios:
            if self.supports(*scenario.features()):
                failed += self.examine(scenario)
            if failed == _ENOUGH_FAILING_SCENARIOS:
                return

    def draw(self, fraction: float, *, unruly: bool) -> list[TallyScenario]:
        from pytest_flowbudget._kinds.tally import strategies  # Hypothesis is slow to import.

        return self._draw(strategies.scenarios, (self.implementation.unsupported, unruly), fraction)

    @contextlib.contextmanager
    def by_hand(self, *like: list[Operation]) -> Iterator[TallyDriver]:
        """For what operations cannot say. If it hangs, scenarios `like` it may tell why."""
        try:
            with self._supervisor.scenario() as call:
                driver = TallyDriver(self.implementation, call)
                with driver.exits:
                    yield driver
        except Crash as crash:
            for operations in like if crash.hung_or_exited else ():
                self.play(*operations)
            raise


def _confirm(scenario: TallyScenario, consumed: float | None, fired: bool | None) -> None:
    """A check and the model that disagree are a bug in the kit, not in the implementation."""
    *_, (_, model) = models(scenario)
    assert consumed in (None, model.consumed), f"the model has consumed {model.consumed}"
    assert fired in (None, model.signal.must_fire), "the model's signal is otherwise"
