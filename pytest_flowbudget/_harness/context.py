"""What a check is handed, whatever its kind."""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pytest_flowbudget._harness.supervisor import Supervisor
from pytest_flowbudget._values.failure import Failure

DEFAULT_EXAMPLES = 100
_REPLAYS, _REPLAYS_IF_FLAKY = 4, 12


@dataclass(frozen=True)
class Settings:
    examples: int = DEFAULT_EXAMPLES
    seed: int = 0
    shrink: bool = True
    # Where the workers of pytest-xdist may leave results for each other.
    shared_folder: Path | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Replay:
    """What `flowbudget run` prints beside the failures: JSON for stdout, and lines for stderr."""

    journal: Sequence[Any] = ()
    notes: Sequence[str] = ()


class GiveUp(Exception):
    """Ends a check whose next scenario would most likely hang too."""


class CheckContext:
    def __init__(self, supervisor: Supervisor, settings: Settings) -> None:
        self.implementation = supervisor.implementation
        self.settings = settings
        self.failures: list[Failure] = []
        # Lines for the summary, also of a check that passes: "not offered: responses.parse".
        self.notes: list[str] = []
        # The requirements that `expect` found broken. Only the whole check can show them again.
        self.unmet: list[str] = []
        self.has_evidence = False
        self._supervisor = supervisor
        self._scenarios_before = supervisor.scenarios

    def supports(self, *features: str) -> bool:
        return self.implementation.supports(*features)

    def require(self, *features: str) -> None:
        """End the check as unsupported unless the implementation has these features."""
        self.implementation.require(*features)

    def call(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        """Call the implementation once, as a scenario of its own."""
        with self._supervisor.scenario() as call:
            return call(function, *args, **kwargs)

    def observed(self) -> None:
        """Something that the implementation did was judged. Without this, no check passes."""
        self.has_evidence = True

    def repeats(self, requirements: Sequence[str], fails_again: Callable[[], object]) -> bool:
        """Whether a scenario that showed these symptoms shows them every time that it is played."""
        history = self._supervisor.history
        if history.confirmed.issuperset(requirements) and not history.is_flaky:
            return True
        if all(fails_again() for _ in range(_REPLAYS_IF_FLAKY if history.is_flaky else _REPLAYS)):
            history.confirmed.update(requirements)
            return True
        history.is_flaky = True
        return False

    def expect(self, holds: object, requirement: str, otherwise: str) -> None:
        if self._supervisor.scenarios > self._scenarios_before:
            self.observed()
        if not holds and not self._has_found(requirement):
            self.failures.append(Failure((requirement,), otherwise))
            self.unmet.append(requirement)

    def replay(self, scenario: Any) -> Replay:
        """Play a stored scenario, as its kind read it."""
        raise NotImplementedError

    def _draw(self, strategy: Callable[..., Any], profile: Hashable, share: float) -> list[Any]:
        """`share` is the part of `--flowbudget-examples` that this check takes."""
        from pytest_flowbudget._harness.examples import draw_examples

        count = math.ceil(self.settings.examples * share)
        return draw_examples(strategy, profile, count, self.settings.seed)

    def _has_found(self, *requirements: str) -> bool:
        found = {id for failure in self.failures for id in failure.requirements}
        return found.issuperset(requirements)
