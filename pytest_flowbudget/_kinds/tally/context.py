"""What a tally check is handed."""

import contextlib
from collections.abc import Iterable, Iterator
from typing import Any

from pytest_flowbudget._harness.context import CheckContext, GiveUp, Replay
from pytest_flowbudget._kinds.tally.blame import failure
from pytest_flowbudget._kinds.tally.model import models
from pytest_flowbudget._kinds.tally.scenario import Operation, TallyScenario
from pytest_flowbudget._kinds.tally.shrinking import play, smallest_case
from pytest_flowbudget._kinds.tally.subject import Handler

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
        case = play(self._sandbox, scenario)
        self.observed()
        if case is None:
            return False
        found = failure(smallest_case(self._sandbox, case))
        if not self._has_found(*found.requirements):
            self.failures.append(found)
        if case.is_costly:
            raise GiveUp
        return True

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

    def draw(self, *, unruly: bool, share: float = 1) -> list[TallyScenario]:
        from pytest_flowbudget._kinds.tally import strategies  # Hypothesis is slow to import.

        return self._draw(strategies.scenarios, (self.implementation.unsupported, unruly), share)

    @contextlib.contextmanager
    def by_hand(self) -> Iterator[Handler]:
        """For what operations cannot say."""
        with self._sandbox.scenario() as call:
            handler = Handler(self.implementation, call)
            with handler.exits:
                yield handler


def _confirm(scenario: TallyScenario, consumed: float | None, fired: bool | None) -> None:
    """A check and the model that disagree are a bug in the kit, not in the implementation."""
    *_, (_, model) = models(scenario)
    assert consumed in (None, model.consumed), f"the model has consumed {model.consumed}"
    assert fired in (None, model.signal.must_fire), "the model's signal is otherwise"
