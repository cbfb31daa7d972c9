"""Drawing examples for generated checks."""

import functools
from collections.abc import Callable, Hashable
from typing import TypeVar

import hypothesis
from hypothesis.strategies import SearchStrategy

_Example = TypeVar("_Example")


@functools.lru_cache(maxsize=64)
def draw_examples(
    strategy: Callable[..., SearchStrategy[_Example]], profile: Hashable, count: int, seed: int
) -> list[_Example]:
    """The examples depend on the arguments alone, not on the user's hypothesis profile.

    Hypothesis only generates. The kit runs and shrinks them itself, so that a flaky or hanging
    implementation meets the same judge as in a fixed check.
    """
    examples: list[_Example] = []

    @hypothesis.seed(seed)
    @hypothesis.settings(
        hypothesis.settings.get_profile("default"),
        max_examples=count,
        phases=[hypothesis.Phase.generate],
        database=None,
        deadline=None,
        derandomize=False,
        verbosity=hypothesis.Verbosity.quiet,
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(strategy(profile))
    def collect(example: _Example) -> None:
        examples.append(example)

    collect()
    return examples
