"""What a check is handed, whatever its kind."""

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

from pytest_flowbudget._kit.failure import Failure
from pytest_flowbudget._kit.sandbox import Sandbox

DEFAULT_EXAMPLES = 100


@dataclass(frozen=True)
class Settings:
    examples: int = DEFAULT_EXAMPLES
    seed: int = 0
    shrink: bool = True


class GiveUp(Exception):
    """Ends a check whose next scenario would most likely hang too."""


class Bench:
    def __init__(self, sandbox: Sandbox, settings: Settings) -> None:
        self.implementation = sandbox.implementation
        self.settings = settings
        self.failures: list[Failure] = []
        self._sandbox = sandbox

    def supports(self, *features: str) -> bool:
        return self.implementation.supports(*features)

    def require(self, *features: str) -> None:
        """End the check as unsupported unless the implementation has these features."""
        self.implementation.require(*features)

    def call(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        """Call the implementation once, as a scenario of its own."""
        with self._sandbox.scenario() as call:
            return call(function, *args, **kwargs)

    def expect(self, holds: object, requirement: str, otherwise: str) -> None:
        if not holds and not self._has_found(requirement):
            self.failures.append(Failure((requirement,), otherwise))

    def _draw(self, strategy: Callable[..., Any], profile: Hashable, share: float) -> list[Any]:
        """`share` is the part of `--flowbudget-examples` that this check takes."""
        from pytest_flowbudget._kit.examples import draw_examples

        count = math.ceil(self.settings.examples * share)
        return draw_examples(strategy, profile, count, self.settings.seed)

    def _has_found(self, *requirements: str) -> bool:
        found = {id for failure in self.failures for id in failure.requirements}
        return found.issuperset(requirements)
