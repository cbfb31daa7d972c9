"""Drawing examples for generated checks.

Hypothesis only generates. The kit runs and shrinks the examples itself, so that a flaky or hanging
implementation meets the same judge as in a fixed check.
"""

import functools
import itertools
from collections.abc import Callable, Hashable
from typing import TypeVar

import hypothesis
from hypothesis import strategies as st

_Example = TypeVar("_Example")
_BATCH = 10


@functools.lru_cache(maxsize=64)
def draw_examples(
    strategy: Callable[..., st.SearchStrategy[_Example]], profile: Hashable, count: int, seed: int
) -> list[_Example]:
    """The examples depend on the arguments alone, not on the user's hypothesis profile."""
    examples: list[_Example] = []
    source = strategy(profile)

    def next_batch(is_wanted: bool) -> st.SearchStrategy[tuple[_Example, ...]]:
        size = min(_BATCH, count - len(examples)) if is_wanted else 0
        return st.tuples(*[source] * size)

    # In a long run, five examples in six are small mutations of the one before. So there are many
    # runs of two: the simplest case, which draws False and ends, and one wholly random batch.
    @hypothesis.settings(
        hypothesis.settings.get_profile("default"),
        max_examples=2,
        phases=[hypothesis.Phase.generate],
        database=None,
        deadline=None,
        derandomize=False,
        verbosity=hypothesis.Verbosity.quiet,
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(st.booleans().flatmap(next_batch))
    def collect(batch: tuple[_Example, ...]) -> None:
        examples.extend(batch)

    batches = itertools.count()
    while len(examples) < count:
        hypothesis.seed(f"{seed} {next(batches)}")(collect)()
    return examples[:count]
